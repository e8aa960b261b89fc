// The textbook product. A work-item takes 4 x 4 results, only so that large problems are checked
// quickly. In a batch, the products follow each other along the grid's first dimension.

__kernel void gemm_reference(int m, int n, int k,
                             __global const real* a, int a_offset, int a_step_m, int a_step_k,
                             __global const real* b, int b_offset, int b_step_n, int b_step_k,
                             __global real* c, int c_offset, int c_inc, int c_ld, real alpha
#if ENDING_BETA
                             , real beta
#elif ENDING_ADD
                             , __global const real* d
#endif
#if BATCHED
                             , int batch, int a_stride, int b_stride, int c_stride
#endif
) {
#if BATCHED
  const int product = get_global_id(0) / ((m + 3) / 4);
  if (product >= batch) return;
  a_offset += product * a_stride;
  b_offset += product * b_stride;
  c_offset += product * c_stride;
  const int row = get_global_id(0) % ((m + 3) / 4) * 4;
#else
  const int row = get_global_id(0) * 4;
#endif
  const int column = get_global_id(1) * 4;
  if (row >= m || column >= n) return;

  wide sum[4][4] = {{0}};
  for (int p = 0; p < k; ++p) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const wide from_b = b[b_offset + min(column + j, n - 1) * b_step_n + p * b_step_k];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        sum[j][i] += a[a_offset + min(row + i, m - 1) * a_step_m + p * a_step_k] * from_b;
      }
    }
  }

#pragma unroll
  for (int element = 0; element < 16; ++element) {
    const int i = element % 4;
    const int j = element / 4;
    if (row + i >= m || column + j >= n) continue;
    const int at = c_offset + (row + i) * c_inc + (column + j) * c_ld;
    wide result = alpha * sum[j][i];
#if ENDING_BETA
    if (beta != 0) result += (wide)beta * c[at];
#elif ENDING_ADD
    result += d[at];
#elif ENDING_EXP
    result = exp(result);
#endif
    c[at] = result;
  }
}
