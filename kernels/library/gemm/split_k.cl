// Adds up the slices' partial results, in a fixed order.
__kernel void gemm_join(int m, int n, __global const real* partial, int partial_ld, RESULT) {
  const int row = get_global_id(0);
  const int column = get_global_id(1);
  if (row >= m || column >= n) return;
  real sum = 0;
#pragma unroll
  for (int layer = 0; layer < SPLIT; ++layer) sum += partial[row + (layer * n + column) * partial_ld];
  write_element(sum, row, column, PASS_RESULT);
}
