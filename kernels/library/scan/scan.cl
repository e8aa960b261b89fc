// Each work-group scans one chunk, a block of ROWS x GROUP strips at a time. An earlier launch has
// summed the chunks. A single pass would make groups wait for each other, which OpenCL does not
// promise will end.

#define BLOCK (ROWS * GROUP * VW)

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void scan_chunks(__global real* restrict y, __global const real* restrict x, int n, int chunk
#ifdef GROUPS_PER_UNIT
                 , __global const real* totals
#endif
) {
  __local real sums[2][ROWS][GROUP];
  const int item = get_local_id(0);
  const int end = min(n, (int)(get_group_id(0) + 1) * chunk);
  real carry = 0;
#ifdef GROUPS_PER_UNIT
  __local real before;
  for (int i = item; i < get_group_id(0); i += GROUP) carry += totals[i];
  carry = combine_team(sums[0][0], item, GROUP, carry);
  if (item == 0) before = carry;
  barrier(CLK_LOCAL_MEM_FENCE);
  carry = before;
#endif

  for (int first = get_group_id(0) * chunk; first < end; first += BLOCK) {
    strip_lanes held[ROWS];
    real sum[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      held[row].whole = load_clipped(x, first + (row * GROUP + item) * VW, end, 0);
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
      sums[0][row][item] = sum[row];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    int side = 0;
#pragma unroll
    for (int reach = 1; reach < GROUP; reach *= 2) {
#pragma unroll
      for (int row = 0; row < ROWS; ++row) {
        if (item >= reach) sum[row] += sums[side][row][item - reach];
        sums[1 - side][row][item] = sum[row];
      }
      side = 1 - side;
      barrier(CLK_LOCAL_MEM_FENCE);
    }

#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      const real offset = carry + (item > 0 ? sums[side][row][item - 1] : 0);
      store_clipped(held[row].whole + offset, y, first + (row * GROUP + item) * VW, end);
      carry += sums[side][row][GROUP - 1];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
