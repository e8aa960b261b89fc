// Each work-group scans one chunk. If there are several, an earlier launch has summed them.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void scan_chunks(__global real* restrict y, __global const real* restrict x, int n, int chunk
#ifdef GROUPS_PER_UNIT
                 , __global const real* totals
#endif
) {
  __local real sums[SUMS_SIZE];
  const int end = min(n, (int)(get_group_id(0) + 1) * chunk);
  real carry = 0;
#ifdef GROUPS_PER_UNIT
  __local real before;
  const int item = get_local_id(0);
  for (int i = item; i < get_group_id(0); i += GROUP) carry += totals[i];
  carry = combine_team(sums, item, GROUP, carry);
  if (item == 0) before = carry;
  barrier(CLK_LOCAL_MEM_FENCE);
  carry = before;
#endif

  for (int first = get_group_id(0) * chunk; first < end; first += BLOCK) {
    strip_lanes held[ROWS];
    const real total = scan_rows(held, sums, x, first, end);
    write_rows(held, carry, y, first, end);
    carry += total;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
