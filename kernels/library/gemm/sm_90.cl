// The instructions of NVIDIA's H100 and H200 that the `tensor` variants use.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Starts to copy 4, 8 or 16 bytes. Unless they are `present`, it reads nothing and writes zeros.
HELPER void start_copy(__local real* to, __global const real* from, uint bytes, bool present) {
  const uint read = present ? bytes : 0;
#define COPY(cache, size)                                                \
  __asm__ volatile("cp.async." #cache ".shared.global [%0], [%1], " #size ", %2;" \
                   :: "l"(to), "l"(from), "r"(read) : "memory")
  if (bytes == 4) COPY(ca, 4);
  if (bytes == 8) COPY(ca, 8);
  if (bytes == 16) COPY(cg, 16);
}

// The copies that this work-item has started since the last call become one batch.
HELPER void end_batch(void) { __asm__ volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the latest `pending` batches.
#define AWAIT_BATCHES(pending) __asm__ volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory")

// A warp adds the product of a 16 x 8 and an 8 x 8 matrix to `sum`. Lane 4 * g + t holds
//   of a, the rows g, g + 8, g, g + 8 of the columns t, t, t + 4, t + 4,
//   of b, the rows t, t + 4 of column g,
//   of sum, the rows g, g, g + 8, g + 8 of the columns 2t, 2t + 1, 2t, 2t + 1.
HELPER void multiply_fragments(double* sum, double4 a, double2 b) {
  __asm__("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
          "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
          : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
          : "d"(a.x), "d"(a.y), "d"(a.z), "d"(a.w), "d"(b.x), "d"(b.y));
}
