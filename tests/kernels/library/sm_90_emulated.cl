// Stands in for kernels/library/gemm/sm_90.cl on a CPU. Copies end at once, and a warp's lanes pass
// their fragments through local memory.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

HELPER void start_copy(__local real* to, __global const real* from, uint bytes, bool present) {
  // The instruction faults on such addresses.
  const bool is_misaligned = ((size_t)to | (size_t)from) % bytes != 0;
  for (uint i = 0; i < bytes / sizeof(real); ++i) to[i] = is_misaligned ? NAN : present ? from[i] : 0;
}

HELPER void end_batch(void) {}
#define AWAIT_BATCHES(pending)

static void multiply_through(__local double* passed, double* sum, double4 a, double2 b) {
  __local double* whole_a = passed + get_local_id(0) / 32 * 192;
  __local double* whole_b = whole_a + 128;
  const int g = get_local_id(0) % 32 / 4;
  const int t = get_local_id(0) % 4;
  whole_a[8 * g + t] = a.x;
  whole_a[8 * (g + 8) + t] = a.y;
  whole_a[8 * g + t + 4] = a.z;
  whole_a[8 * (g + 8) + t + 4] = a.w;
  whole_b[8 * g + t] = b.x;
  whole_b[8 * g + t + 4] = b.y;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 4; ++i) {
    sum[i] += dot(vload4(0, whole_a + 8 * (g + i / 2 * 8)), vload4(0, whole_b + 8 * (2 * t + i % 2))) +
              dot(vload4(1, whole_a + 8 * (g + i / 2 * 8)), vload4(1, whole_b + 8 * (2 * t + i % 2)));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// The test declares `fragments` in the kernel.
#define multiply_fragments(sum, ...) multiply_through(fragments, sum, __VA_ARGS__)
