#if WIDTH == 1
#define floatw float
#elif WIDTH == 2
#define floatw float2
#else
#define floatw float4
#endif

// t = A x, with ROW_LANES work-items to a row.
__kernel void times_a(__global const floatw *a, __global const floatw *x, __global float *t,
                      int m, int n)
{
  __local float part[ROW_COUNT][ROW_LANES];
  int lane = get_local_id(0);
  int r = get_local_id(1);
  int row = get_global_id(1);
  int nw = n / WIDTH;

  float sum = 0;
  if (row < m) {
#pragma unroll UNROLL
    for (int j = lane; j < nw; j += ROW_LANES)
      sum += dot(a[row * nw + j], x[j]);
  }
  part[r][lane] = sum;

  for (int gap = ROW_LANES / 2; gap > 0; gap /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < gap)
      part[r][lane] += part[r][lane + gap];
  }
  if (lane == 0 && row < m)
    t[row] = part[r][0];
}

// y = A^T t. A group owns a band of columns, and deals the rows out to its slices.
__kernel void times_a_transposed(__global const floatw *a, __global const float *t,
                                 __global floatw *y, int m, int n)
{
  __local floatw part[COL_SLICES][COL_LANES];
  int lane = get_local_id(0);
  int slice = get_local_id(1);
  int col = get_global_id(0);
  int nw = n / WIDTH;

  floatw sum = 0;
  if (col < nw) {
#pragma unroll UNROLL
    for (int i = slice; i < m; i += COL_SLICES)
      sum += a[i * nw + col] * t[i];
  }
  part[slice][lane] = sum;

  for (int gap = COL_SLICES / 2; gap > 0; gap /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slice < gap)
      part[slice][lane] += part[slice + gap][lane];
  }
  if (slice == 0 && col < nw)
    y[col] = part[0][lane];
}
