__kernel void spmmReference(__global const int* rowStart, __global const int* column,
                            __global const float* weight, __global const float* b,
                            __global float* c, const int rows, const int n)
{
    const int id = get_global_id(0);
    if (id >= rows * n) {
        return;
    }
    const int row = id / n, j = id % n;
    float sum = 0.0f;
    for (int e = rowStart[row]; e < rowStart[row + 1]; ++e) {
        sum += weight[e] * b[column[e] * n + j];
    }
    c[id] = sum;
}
