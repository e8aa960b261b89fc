// For a C of at most WN columns or, if it is TURNED, rows, as in a matrix-vector product. The time
// goes to reading the long operand, x, so each of its elements is read once, straight from global
// memory. A work-group takes TM lines of x. SPLIT work-items share each line's k, and each work-item
// has WM lines.
//
// Lines past the edge are computed from the last real one, and never written.

#define ITEMS_M (TM / WM)
#define ITEMS (ITEMS_M * SPLIT)
// A strip runs the way that x is stored, so it spans this many lines and this much of k.
#define ACROSS (X_ALONG_K ? 1 : VW)
#define DEEP (X_ALONG_K ? VW : 1)
#define LINE(i) (((i) / ACROSS * ITEMS_M + member) * ACROSS + (i) % ACROSS)

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void gemm_narrow(int m, int n, int k, OPERAND(a), OPERAND(b), RESULT) {
  // The last index has a place to spare, against bank conflicts.
  __local real partial[WN][TM][SPLIT + 1];
  const int x_lines = TURNED ? n : m;
  const int y_lines = TURNED ? m : n;
  __global const real* x = TURNED ? b + b_offset : a + a_offset;
  __global const real* y = TURNED ? a + a_offset : b + b_offset;
  const int x_outer = TURNED ? STEP_OUTER(b, B_ALONG_K) : STEP_OUTER(a, A_ALONG_K);
  const int x_inner = TURNED ? STEP_INNER(b, B_ALONG_K) : STEP_INNER(a, A_ALONG_K);
  const int y_outer = TURNED ? STEP_OUTER(a, A_ALONG_K) : STEP_OUTER(b, B_ALONG_K);
  const int y_inner = TURNED ? STEP_INNER(a, A_ALONG_K) : STEP_INNER(b, B_ALONG_K);

  // Neighbouring work-items get neighbouring addresses.
  const uint item = get_local_id(0);
  const int member = X_ALONG_K ? item / SPLIT : item % ITEMS_M;
  const int share = X_ALONG_K ? item % SPLIT : item / ITEMS_M;
  const int first_line = get_group_id(0) * TM;

  real sum[WN][WM];
#pragma unroll
  for (int i = 0; i < WN * WM; ++i) sum[i / WM][i % WM] = 0;

  UNROLL_K
  for (int p = share * DEEP; p < k; p += SPLIT * DEEP) {
    strip_lanes from_x[WM / ACROSS];
#pragma unroll
    for (int i = 0; i < WM / ACROSS; ++i) {
      const int line = min(first_line + LINE(i * ACROSS), x_lines - ACROSS);
      from_x[i].whole = *(__global const strip*)(x + (line * x_outer + p * x_inner));
    }
#pragma unroll
    for (int j = 0; j < WN; ++j) {
#pragma unroll
      for (int deep = 0; deep < DEEP; ++deep) {
        const real from_y = y[min(j, y_lines - 1) * y_outer + (p + deep) * y_inner];
#pragma unroll
        for (int i = 0; i < WM; ++i) sum[j][i] += from_x[i / ACROSS].lane[i % ACROSS + deep] * from_y;
      }
    }
  }

#pragma unroll
  for (int i = 0; i < WN * WM; ++i) partial[i / WM][LINE(i % WM)][share] = sum[i / WM][i % WM];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint result = item; result < WN * TM; result += ITEMS) {
    const int j = result / TM;
    const int line = first_line + result % TM;
    if (j >= y_lines || line >= x_lines) continue;
    real total = 0;
#pragma unroll
    for (int i = 0; i < SPLIT; ++i) total += partial[j][result % TM][i];
    write_element(total, TURNED ? j : line, TURNED ? line : j, PASS_RESULT);
  }
}
