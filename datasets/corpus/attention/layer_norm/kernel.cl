#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define EPSILON 1e-5

/* Leaves each row's mean and inverse deviation. With KEEP_SUM it also parks x + residual in y,
   which saves the second launch a read at the price of a write. */
__kernel void row_moments(__global double2 *moments, __global double *y, __global const double *x,
                          __global const double *residual, int tokens, int width,
                          __local double2 *partial)
{
  int tid = get_local_id(0);
  int lane = tid % STAT_LANES;
  int token = get_group_id(0) * STAT_ROWS + tid / STAT_LANES;
  double2 sums[CHAINS];
  int c;

  for (c = 0; c < CHAINS; c++)
    sums[c] = (double2)(0.0);
  if (token < tokens) {
    int at = token * width + lane, end = (token + 1) * width;
    while (at < end) {
#pragma unroll
      for (c = 0; c < CHAINS; c++, at += STAT_LANES) {
        double v = at < end ? x[at] + residual[at] : 0.0;
        sums[c] += (double2)(v, v * v);
#if KEEP_SUM
        if (at < end)
          y[at] = v;
#endif
      }
    }
  }
  for (c = 1; c < CHAINS; c++)
    sums[0] += sums[c];
  partial[tid] = sums[0];
  barrier(CLK_LOCAL_MEM_FENCE);

#if TREE
  for (int live = STAT_LANES; live > 1; live = (live + 1) / 2) {
    if (lane < live / 2)
      partial[tid] += partial[tid + (live + 1) / 2];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#endif
  if (lane == 0 && token < tokens) {
    double2 m = partial[tid];
#if !TREE
    for (c = 1; c < STAT_LANES; c++)
      m += partial[tid + c];
#endif
    m /= (double)width;
    moments[token] = (double2)(m.x, rsqrt(m.y - m.x * m.x + EPSILON));
  }
}

/* A work-item keeps one column's gain and shift for APPLY_ROWS rows. */
__kernel void normalise(__global double *y, __global const double *x,
                        __global const double *residual, __global const double *gain,
                        __global const double *shift, __global const double2 *moments,
                        int tokens, int width)
{
  int col = get_global_id(0);
  int first = get_global_id(1) * APPLY_ROWS;

  if (col >= width)
    return;
  double g = gain[col], b = shift[col];
  for (int r = 0; r < APPLY_ROWS && first + r < tokens; r++) {
    int at = (first + r) * width + col;
    double2 m = moments[first + r];
    double v = KEEP_SUM ? y[at] : x[at] + residual[at];
    y[at] = (v - m.x) * m.y * g + b;
  }
}
