// Each work-item multiplies straight from global memory, and leaves reuse to the caches.
// Rows and columns past the edge are computed from the last real one, and never written.

__kernel __attribute__((reqd_work_group_size(TM / WM, TN / WN, 1)))
void gemm_direct(int m, int n, int k, OPERAND(a), OPERAND(b), RESULT BATCH) {
  FIND_PRODUCT();
  const int first_row = get_group_id(0) * TM + get_local_id(0) * VW;
  const int first_column = get_global_id(1) * WN;
  const int strip_gap = TM / WM * VW;
  a += a_offset;
  b += b_offset;

  strip sum[WN][WM / VW];
#pragma unroll
  for (int j = 0; j < WN; ++j) {
#pragma unroll
    for (int i = 0; i < WM / VW; ++i) sum[j][i] = 0;
  }

  UNROLL_K
  for (int p = 0; p < k; ++p) {
    strip_lanes from_a[WM / VW];
#pragma unroll
    for (int i = 0; i < WM / VW; ++i) {
      const int row = first_row + i * strip_gap;
#if A_WHOLE_STRIPS
      from_a[i].whole = *(__global const strip*)(a + min(row, m - VW));
#else
#pragma unroll
      for (int lane = 0; lane < VW; ++lane) {
        from_a[i].lane[lane] = a[min(row + lane, m - 1) * STEP_OUTER(a, A_ALONG_K)];
      }
#endif
    }
#pragma unroll
    for (int j = 0; j < WN; ++j) {
      const real from_b = b[min(first_column + j, n - 1) * STEP_OUTER(b, B_ALONG_K)];
#pragma unroll
      for (int i = 0; i < WM / VW; ++i) sum[j][i] += from_a[i].whole * from_b;
    }
    a += STEP_INNER(a, A_ALONG_K);
    b += STEP_INNER(b, B_ALONG_K);
  }

#pragma unroll
  for (int j = 0; j < WN; ++j) {
    if (first_column + j < n) {
#pragma unroll
      for (int i = 0; i < WM / VW; ++i) {
        write_strip(sum[j][i], first_row + i * strip_gap, first_column + j, m, PASS_RESULT);
      }
    }
  }
}
