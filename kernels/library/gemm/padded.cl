// Copies an operand into a dense matrix with one column for each k, padded with zeros to
// `packed_ld` rows. It goes through local memory, so that reads and writes are both contiguous.
__kernel __attribute__((reqd_work_group_size(32, 4, 1)))
void gemm_pack(int count, int k, OPERAND(x), int along_k, __global real* packed, int packed_ld) {
  __local real patch[32][33];
  const int first_outer = get_group_id(0) * 32;
  const int first_inner = get_group_id(1) * 32;
  const int lane = get_local_id(0);
  const int step_outer = along_k ? x_ld : x_inc;
  const int step_inner = along_k ? x_inc : x_ld;

#pragma unroll
  for (int pass = 0; pass < 8; ++pass) {
    const int line = pass * 4 + get_local_id(1);
    const int outer = along_k ? line : lane;
    const int inner = along_k ? lane : line;
    const bool inside = first_outer + outer < count && first_inner + inner < k;
    patch[inner][outer] =
        inside ? x[x_offset + (first_outer + outer) * step_outer + (first_inner + inner) * step_inner]
               : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int pass = 0; pass < 8; ++pass) {
    const int line = pass * 4 + get_local_id(1);
    if (first_inner + line < k) {
      packed[first_outer + lane + (first_inner + line) * packed_ld] = patch[line][lane];
    }
  }
}
