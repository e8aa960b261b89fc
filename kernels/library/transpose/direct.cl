// A work-item turns a VW x VW block in its registers.

__kernel __attribute__((reqd_work_group_size(TX, TY, 1)))
void transpose_direct(__global const real* restrict a, __global real* restrict b, int m, int n,
                      int lda, int ldb) {
  const int row = get_global_id(ALONG_B) * VW;
  const int column = get_global_id(1 - ALONG_B) * VW;
  if (row >= m || column >= n) return;
  strip_lanes held[VW];
#pragma unroll
  for (int j = 0; j < VW; ++j) {
    held[j].whole = load_clipped(a + min(column + j, n - 1) * lda, row, m, 0);
  }
#pragma unroll
  for (int i = 0; i < VW; ++i) {
    strip_lanes turned;
#pragma unroll
    for (int j = 0; j < VW; ++j) turned.lane[j] = held[j].lane[i];
    if (row + i < m) store_clipped(turned.whole, b + (row + i) * ldb, column, n);
  }
}
