// For matrices that are too small to keep a work-group busy. A work-group copies the operands of
// PRODUCTS products into local memory, whole and as they are stored. A team of its work-items then
// takes each product, and each member computes VW x WN results.
//
// The sizes M, N and K are constants, so that no index costs a division. Products, rows and columns
// past the end are computed from the last real one, and never written.

// Copies this group's `rows` x `columns` matrices, `width` rows at a time, to columns that are
// `pitch` apart. Neighbouring work-items get neighbouring addresses.
HELPER void stage_matrices(__local real* staged, __global const real* x, uint inc, uint ld,
                           uint stride, uint batch, uint rows, uint columns, uint pitch,
                           uint width) {
  const uint loads = PRODUCTS * columns * (rows / width);
#pragma unroll
  for (uint first = 0; first < loads; first += GROUP) {
    const uint load = first + get_local_id(0);
    if (first + GROUP > loads && load >= loads) continue;
    const uint row = load % (rows / width) * width;
    const uint line = load / (rows / width);
    const uint product = min((uint)get_group_id(0) * PRODUCTS + line / columns, batch - 1);
    __global const real* from = x + (product * stride + row * inc + line % columns * ld);
    __local real* to = staged + (line * pitch + row);
    if (width == 4) *(__local real4*)to = *(__global const real4*)from;
    if (width == 2) *(__local real2*)to = *(__global const real2*)from;
    if (width == 1) *to = *from;
  }
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void gemm_small(int batch, OPERAND(a), OPERAND(b), RESULT, int a_stride, int b_stride,
                int c_stride) {
  __local real staged_a[PRODUCTS * A_COLUMNS * A_PITCH] __attribute__((aligned(32)));
  __local real staged_b[PRODUCTS * B_COLUMNS * B_PITCH] __attribute__((aligned(32)));
  stage_matrices(staged_a, a + a_offset, INC(a), a_ld, a_stride, batch, A_ALONG_K ? K : M,
                 A_COLUMNS, A_PITCH, A_WIDTH);
  stage_matrices(staged_b, b + b_offset, INC(b), b_ld, b_stride, batch, B_ALONG_K ? K : N,
                 B_COLUMNS, B_PITCH, B_WIDTH);
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint item = get_local_id(0);
  const uint team = item / (ITEMS_M * ITEMS_N);
  const uint product = get_group_id(0) * PRODUCTS + team;
  if (team >= PRODUCTS || product >= batch) return;
  const uint first_row = item % ITEMS_M * VW;
  const uint first_column = item / ITEMS_M % ITEMS_N;
  __local const real* my_a = staged_a + team * A_COLUMNS * A_PITCH;
  __local const real* my_b = staged_b + team * B_COLUMNS * B_PITCH;

  strip sum[WN];
#pragma unroll
  for (int j = 0; j < WN; ++j) sum[j] = 0;
  UNROLL_K
  for (int p = 0; p < K; ++p) {
    strip_lanes from_a;
#pragma unroll
    for (int i = 0; i < VW; ++i) {
      const uint row = M % VW == 0 ? first_row + i : min(first_row + i, M - 1u);
      from_a.lane[i] = my_a[A_ALONG_K ? p + row * A_PITCH : row + p * A_PITCH];
    }
#pragma unroll
    for (int j = 0; j < WN; ++j) {
      const uint column = min(first_column + j * ITEMS_N, N - 1u);
      sum[j] += from_a.whole * my_b[B_ALONG_K ? p + column * B_PITCH : column + p * B_PITCH];
    }
  }

  c_offset += product * c_stride;
#pragma unroll
  for (int j = 0; j < WN; ++j) {
    const uint column = first_column + j * ITEMS_N;
    if (column < N) write_strip(sum[j], first_row, column, M, PASS_RESULT);
  }
}
