__kernel void rows_reference(__global const float *a, __global const float *x, __global float *t,
                             int m, int n)
{
  int i = get_global_id(0);
  if (i >= m) return;
  float sum = 0;
  for (int j = 0; j < n; j++) sum += a[i * n + j] * x[j];
  t[i] = sum;
}

__kernel void columns_reference(__global const float *a, __global const float *t,
                                __global float *y, int m, int n)
{
  int j = get_global_id(0);
  if (j >= n) return;
  float sum = 0;
  for (int i = 0; i < m; i++) sum += a[i * n + j] * t[i];
  y[j] = sum;
}
