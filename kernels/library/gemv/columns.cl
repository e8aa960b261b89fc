// y = alpha * A' * x. A team of TX work-items takes COLUMNS columns, which share their reads of x.

__kernel __attribute__((reqd_work_group_size(TX, TY, 1)))
void gemv_columns(__global real* y, __global const real* restrict a,
                  __global const real* restrict x, real alpha, int m, int n, int lda, int slice) {
  __local real slots[COLUMNS][TY][TX];
  const int member = get_local_id(0);
  const int column = (get_group_id(0) * TY + get_local_id(1)) * COLUMNS;
  const int first = get_group_id(1) * slice;
  const int end = min(first + slice, m);

  strip sums[COLUMNS];
#pragma unroll
  for (int j = 0; j < COLUMNS; ++j) sums[j] = 0;
  int row = first + member * VW;
  for (; row + ((UNROLL - 1) * TX + 1) * VW <= end; row += UNROLL * TX * VW) {
#pragma unroll
    for (int i = 0; i < UNROLL; ++i) {
      const strip factor = LOAD_STRIP(x + row + i * TX * VW);
#pragma unroll
      for (int j = 0; j < COLUMNS; ++j) {
        sums[j] += LOAD_STRIP(a + min(column + j, n - 1) * lda + row + i * TX * VW) * factor;
      }
    }
  }
  for (; row < end; row += TX * VW) {
    const strip factor = load_clipped(x, row, end, 0);
#pragma unroll
    for (int j = 0; j < COLUMNS; ++j) {
      sums[j] += load_clipped(a + min(column + j, n - 1) * lda, row, end, 0) * factor;
    }
  }
#pragma unroll
  for (int j = 0; j < COLUMNS; ++j) {
    const real sum = combine_team(slots[j][get_local_id(1)], member, TX, combine_lanes(sums[j]));
    if (member == 0 && column + j < n) y[get_group_id(1) * n + column + j] = alpha * sum;
  }
}
