__kernel void sgemm_reference(int m, int n, int k, float alpha, __global const float *a,
                              __global const float *b, __global float *c)
{
    int col = get_global_id(0), row = get_global_id(1);
    if (row >= m || col >= n) return;
    float sum = 0.0f;
    for (int p = 0; p < k; p++) sum += a[row * k + p] * b[p * n + col];
    c[row * n + col] = alpha * sum;
}
