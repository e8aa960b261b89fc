// y = alpha * A * x. A work-item takes a strip of rows, and every TY-th column.

__kernel __attribute__((reqd_work_group_size(TX, TY, 1)))
void gemv_rows(__global real* y, __global const real* restrict a, __global const real* restrict x,
               real alpha, int m, int n, int lda, int slice) {
  __local strip sums[TY][TX];
  const int row = get_global_id(0) * VW;
  const int first = get_group_id(1) * slice;
  const int end = min(first + slice, n);

  strip sum = 0;
  int column = first + get_local_id(1);
  if (row + VW <= m) {
    for (; column + (UNROLL - 1) * TY < end; column += UNROLL * TY) {
#pragma unroll
      for (int i = 0; i < UNROLL; ++i) {
        sum += LOAD_STRIP(a + (column + i * TY) * lda + row) * x[column + i * TY];
      }
    }
  }
  for (; row < m && column < end; column += TY) {
    sum += load_clipped(a + column * lda, row, m, 0) * x[column];
  }
#if TY > 1
  sums[get_local_id(1)][get_local_id(0)] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(1) > 0) return;
  for (int i = 1; i < TY; ++i) sum += sums[i][get_local_id(0)];
#endif
  strip_lanes lanes;
  lanes.whole = alpha * sum;
#pragma unroll
  for (int i = 0; i < VW; ++i) {
    if (row + i < m) y[get_group_id(1) * m + row + i] = lanes.lane[i];
  }
}
