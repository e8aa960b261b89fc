// Sums, or with MAXIMUM maxima, over a strip and over a team of work-items.

#if MAXIMUM
#define COMBINE(a, b) fmax(a, b)
#define IDENTITY (-INFINITY)
#else
#define COMBINE(a, b) ((a) + (b))
#define IDENTITY 0
#endif

HELPER real combine_lanes(strip value) {
  strip_lanes lanes;
  lanes.whole = value;
  real result = lanes.lane[0];
#pragma unroll
  for (int i = 1; i < VW; ++i) result = COMBINE(result, lanes.lane[i]);
  return result;
}

// `slots` has a place for each of the team's `size` members, which is a power of two. The whole
// work-group must call it, and member 0 gets the result.
HELPER real combine_team(__local real* slots, int member, int size, real value) {
  for (int others = size / 2; others > 0; others /= 2) {
    if (member >= others && member < 2 * others) slots[member] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (member < others) value = COMBINE(value, slots[member + others]);
  }
  return value;
}
