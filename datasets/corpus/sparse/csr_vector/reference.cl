__kernel void spmv_reference(int rows, __global const int *row_ptr, __global const int *col_idx,
                             __global const float *values, __global const float *x,
                             __global float *y)
{
    const int row = get_global_id(0);
    if (row >= rows)
        return;
    float sum = 0.0f;
    for (int j = row_ptr[row]; j < row_ptr[row + 1]; j++)
        sum += values[j] * x[col_idx[j]];
    y[row] = sum;
}
