#define SUMMED (ROWS > 4 ? ROWS : 4)

// The last chunks go first, so that the scan finds the first ones in the cache.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void scan_totals(__global real* totals, __global const real* restrict x, int n, int chunk) {
  __local real slots[GROUP];
  const int group = get_num_groups(0) - 1 - get_group_id(0);
  const int end = min(n, (group + 1) * chunk);
  int at = group * chunk + get_local_id(0) * VW;
  strip sum = 0;
  for (; at + ((SUMMED - 1) * GROUP + 1) * VW <= end; at += SUMMED * GROUP * VW) {
#pragma unroll
    for (int i = 0; i < SUMMED; ++i) sum += LOAD_STRIP(x + at + i * GROUP * VW);
  }
  for (; at < end; at += GROUP * VW) sum += load_clipped(x, at, end, 0);
  const real total = combine_team(slots, get_local_id(0), GROUP, combine_lanes(sum));
  if (get_local_id(0) == 0) totals[group] = total;
}
