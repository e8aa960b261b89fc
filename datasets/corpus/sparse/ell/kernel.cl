#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Slot s of row r is stored at s * rows + r. The slices of a group share out the slots.

#define SPAN (wg_rows * rows_per_item)

int wrap(int col, int rows) {
  return col < 0 ? col + rows : col >= rows ? col - rows : col;
}

// The position within the group's span of this work-item's q-th row.
int place(int q) {
  const int lid = get_local_id(0);
  return blocked ? lid * rows_per_item + q : q * wg_rows + lid;
}

kernel void ell_matvec(global const double *val, global const short *offset,
                       global const double *x, global double *y, int rows, int width) {
  const int first = get_group_id(0) * SPAN;
  const int here = min(SPAN, rows - first);
  const int slice = get_local_id(1);

#if cache_x
  // All of x that the span can reach.
  local double window[SPAN + 2 * BAND];
  for (int t = slice * wg_rows + get_local_id(0); t < here + 2 * BAND; t += wg_rows * wg_slices)
    window[t] = x[wrap(first - BAND + t, rows)];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif

  double sum[rows_per_item];
  for (int q = 0; q < rows_per_item; q++) sum[q] = 0.0;

#pragma unroll slot_unroll
  for (int s = slice; s < width; s += wg_slices) {
    for (int q = 0; q < rows_per_item; q++) {
      const int r = min(place(q), here - 1);
      const int at = s * rows + first + r;
#if cache_x
      sum[q] += val[at] * window[r + BAND + offset[at]];
#else
      sum[q] += val[at] * x[wrap(first + r + offset[at], rows)];
#endif
    }
  }

#if wg_slices > 1
  local double handed[wg_slices - 1][SPAN];
  if (slice > 0)
    for (int q = 0; q < rows_per_item; q++) handed[slice - 1][place(q)] = sum[q];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (slice > 0) return;
  for (int other = 0; other < wg_slices - 1; other++)
    for (int q = 0; q < rows_per_item; q++) sum[q] += handed[other][place(q)];
#endif

  for (int q = 0; q < rows_per_item; q++)
    if (place(q) < here) y[first + place(q)] = sum[q];
}
