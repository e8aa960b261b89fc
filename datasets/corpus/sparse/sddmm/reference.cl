__kernel void sddmm_reference(__global const int *row, __global const int *col,
                              __global const float *s, __global const float *u,
                              __global const float *v, __global float *out, int nnz, int rank)
{
    const int e = get_global_id(0);
    if (e >= nnz)
        return;
    float sum = 0.f;
    for (int d = 0; d < rank; d++)
        sum += u[row[e] * rank + d] * v[col[e] * rank + d];
    out[e] = s[e] * sum;
}
