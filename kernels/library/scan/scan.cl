// A work-group scans a block of ROWS x GROUP strips at a time.

#define BLOCK (ROWS * GROUP * VW)
#define STRIP_START(row) (first + ((row) * GROUP + item) * VW)
// `sums` has two sides, which the steps of a row's scan write in turn. This one has the results.
#define ROW_SUMS(row) (sums + (LAST_SIDE * ROWS + (row)) * GROUP)

// Reads the block from x + first, and scans each strip in `held`, and each row's strips in `sums`.
HELPER void scan_rows(strip_lanes* held, __local real* sums, __global const real* x, int first,
                      int end) {
  const int item = get_local_id(0);
  real sum[ROWS];
  // With no branch between them, a whole block's loads are all in flight at once.
  if (first + BLOCK <= end) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) held[row].whole = LOAD_STRIP(x + STRIP_START(row));
  } else {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) held[row].whole = load_clipped(x, STRIP_START(row), end, 0);
  }
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    sum[row] = 0;
#pragma unroll
    for (int i = 0; i < VW; ++i) {
      const real next = sum[row] + held[row].lane[i];
      held[row].lane[i] = EXCLUSIVE ? sum[row] : next;
      sum[row] = next;
    }
    sums[row * GROUP + item] = sum[row];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  int side = 0;
#pragma unroll
  for (int reach = 1; reach < GROUP; reach *= 2) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      if (item >= reach) sum[row] += sums[(side * ROWS + row) * GROUP + item - reach];
      sums[((1 - side) * ROWS + row) * GROUP + item] = sum[row];
    }
    side = 1 - side;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Writes the block, given the sum of all before it. Returns the sum up to its end.
HELPER real write_rows(const strip_lanes* held, __local const real* sums, real carry,
                       __global real* y, int first, int end) {
  const int item = get_local_id(0);
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    const real offset = carry + (item > 0 ? ROW_SUMS(row)[item - 1] : 0);
    store_clipped(held[row].whole + offset, y, STRIP_START(row), end);
    carry += ROW_SUMS(row)[GROUP - 1];
  }
  return carry;
}
