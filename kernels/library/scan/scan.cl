// A work-group scans a block of ROWS x GROUP strips at a time.

#define BLOCK (ROWS * GROUP * VW)
#define STRIP_START(row) (first + ((row) * GROUP + item) * VW)
// `sums` first has a place for each strip, with a gap after every ROWS against bank conflicts. Then it
// has two for each work-item, which the steps of a scan write in turn.
#define GAP (ROWS > 1)
#define SUMS_SIZE ((ROWS + GAP + 2) * GROUP)
#define SIDE(side) (sums + (ROWS + GAP + (side)) * GROUP)

HELPER void read_rows(strip_lanes* held, __global const real* x, int first, int end) {
  const int item = get_local_id(0);
  // With no branch between them, a whole block's loads are all in flight at once.
  if (first + BLOCK <= end) {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) held[row].whole = LOAD_STRIP(x + STRIP_START(row));
  } else {
#pragma unroll
    for (int row = 0; row < ROWS; ++row) held[row].whole = load_clipped(x, STRIP_START(row), end, 0);
  }
}

// Reads the block from x + first, and scans each strip in `held`. In `sums` it scans the strips'
// totals: each work-item takes ROWS neighbouring ones, and then the work-items' own are scanned.
HELPER void scan_rows(strip_lanes* held, __local real* sums, __global const real* x, int first,
                      int end) {
  const uint item = get_local_id(0);
  read_rows(held, x, first, end);
#pragma unroll
  for (uint row = 0; row < ROWS; ++row) {
    real sum = 0;
#pragma unroll
    for (int i = 0; i < VW; ++i) {
      const real next = sum + held[row].lane[i];
      held[row].lane[i] = EXCLUSIVE ? sum : next;
      sum = next;
    }
    sums[row * GROUP + item + (row * GROUP + item) / ROWS * GAP] = sum;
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
  for (uint reach = 1; reach < GROUP; reach *= 2) {
    if (item >= reach) sum += SIDE(side)[item - reach];
    side = 1 - side;
    SIDE(side)[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

HELPER void write_strip(strip value, __global real* y, int at, int end) {
#if EVICT_FIRST
  if (at + VW <= end) {
    __asm__ volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};"
                     :: "l"(y + at), "f"(value.x), "f"(value.y), "f"(value.z), "f"(value.w));
    return;
  }
#endif
  store_clipped(value, y, at, end);
}

// Writes the block, given the sum of all before it. Returns the sum up to its end.
HELPER real write_rows(const strip_lanes* held, __local const real* sums, real carry,
                       __global real* y, int first, int end) {
  const int item = get_local_id(0);
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    const uint number = row * GROUP + item;
    const uint owner = number / ROWS;
    const real before = (owner > 0 ? SIDE(LAST_SIDE)[owner - 1] : 0) + sums[number + owner * GAP];
    write_strip(held[row].whole + (carry + before), y, STRIP_START(row), end);
  }
  return carry + SIDE(LAST_SIDE)[GROUP - 1];
}
