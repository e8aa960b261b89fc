__kernel void min_plus_reference(__global const int* a, __global const int* b, __global int* c,
                                 int m, int n, int k)
{
    const int j = get_global_id(0), i = get_global_id(1);
    if (i >= m || j >= n)
        return;
    int best = INT_MAX;
    for (int p = 0; p < k; ++p)
        best = min(best, a[i * k + p] + b[p * n + j]);
    c[i * n + j] = best;
}
