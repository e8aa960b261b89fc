// In Kernel Tuner's conventions, which it checks as it compiles.
#if kernel_tuner != 1 || defined(loop_unroll_factor_taps) || defined(block_size_x)
#error "these are not Kernel Tuner's macros"
#endif

__constant__ float weights[4];

template <typename T, int ITEMS>
__global__ void smooth(T* out, const T* in, int n) {
  const bool is_as_defined = gridDim.x == grid_size_x && blockDim.x == BLOCK_SIZE_X;
  for (int item = 0; item < ITEMS; ++item) {
    const int i = (blockIdx.x * ITEMS + item) * BLOCK_SIZE_X + threadIdx.x;
    if (i >= n) return;
    T sum = 0;
#pragma unroll loop_unroll_factor_taps
    for (int tap = 0; tap < 4; ++tap) sum += weights[tap] * in[i + tap];
    out[i] = is_as_defined ? sum : 0;
  }
}
