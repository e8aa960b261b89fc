// A work-group scans a block of ROWS x GROUP strips at a time.

#define BLOCK (ROWS * GROUP * VW)
// `sums` first has a place for each strip, with a gap after every ROWS against bank conflicts. Then it
// has two for each work-item, which the steps of a scan write in turn.
#define GAP (ROWS > 1)
#define SUMS_SIZE ((ROWS + GAP + 2) * GROUP)
#define SIDE(side) (sums + (ROWS + GAP + (side)) * GROUP)
// The work-items that take the totals of one row's strips. GROUP is 1 or a multiple of ROWS.
#define ROW_OWNERS (GROUP / ROWS)
#define ROW_PLACES (GROUP + GAP * ROW_OWNERS)

// Leaves the running sums of the block from x + first in `held`, and returns its total. Each strip is
// scanned, then the totals of each ROWS neighbouring strips, and then the totals of those. `sums` is
// in use until the caller's next barrier.
HELPER real scan_rows(strip_lanes* held, __local real* sums, __global const real* x, int first,
                      int end) {
  const uint item = get_local_id(0);
  const int start = first + item * VW;
  // With no branch between them, a whole block's loads are all in flight at once.
  if (first + BLOCK <= end) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) held[row].whole = LOAD_STRIP(x + start + row * GROUP * VW);
  } else {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      held[row].whole = load_clipped(x + start, row * GROUP * VW, end - start, 0);
    }
  }

  __local real* places = sums + item + item / ROWS * GAP;
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    real sum = 0;
#pragma unroll
    for (int i = 0; i < VW; ++i) {
      const real next = sum + held[row].lane[i];
      held[row].lane[i] = EXCLUSIVE ? sum : next;
      sum = next;
    }
    places[row * ROW_PLACES] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  __local real* own = sums + item * (ROWS + GAP);
  real sum = 0;
#pragma unroll
  for (int i = 0; i < ROWS; ++i) {
    const real next = sum + own[i];
    own[i] = sum;
    sum = next;
  }
  SIDE(0)[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);

  int side = 0;
#pragma unroll
  for (int reach = 1; reach < GROUP; reach *= 2) {
    if (item >= reach) sum += (SIDE(side) + item)[-reach];
    side = 1 - side;
    SIDE(side)[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  __local const real* owners = SIDE(side) + item / ROWS;
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    const bool is_first = row * ROW_OWNERS == 0 && item < ROWS;
    held[row].whole += (is_first ? 0 : owners[row * ROW_OWNERS - 1]) + places[row * ROW_PLACES];
  }
  return SIDE(side)[GROUP - 1];
}

// Writes the block, given the sum of all before it.
HELPER void write_rows(const strip_lanes* held, real before, __global real* y, int first, int end) {
  const int start = first + get_local_id(0) * VW;
  if (first + BLOCK <= end) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      STORE_STRIP(held[row].whole + before, y + start + row * GROUP * VW);
    }
  } else {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      store_clipped(held[row].whole + before, y + start, row * GROUP * VW, end - start);
    }
  }
}
