#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void dsyrk_reference(int n, int k, __global const double *a, double beta,
                              __global double *c)
{
    int j = get_global_id(0), i = get_global_id(1);
    if (i >= n || j > i) return;
    double sum = 0.0;
    for (int l = 0; l < k; l++) sum += a[i * k + l] * a[j * k + l];
    c[i * n + j] = beta * c[i * n + j] + sum;
}
