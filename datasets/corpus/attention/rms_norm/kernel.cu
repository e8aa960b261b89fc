#include <cuda_bf16.h>

namespace layers {

template <typename T, int N>
struct alignas(sizeof(T) * N) Pack {
  T v[N];
};

template <int WIDTH>
__device__ __forceinline__ float warp_sum(float x) {
#pragma unroll
  for (int mask = WIDTH / 2; mask > 0; mask >>= 1) x += __shfl_xor_sync(0xffffffffu, x, mask);
  return x;
}

// LANES threads share a row. With KEEP, the first pass leaves its sums in shared memory.
template <typename T, int BLOCK, int LANES, int VEC, bool KEEP, int UNROLL>
__global__ void __launch_bounds__(BLOCK)
    add_rms_norm(T* __restrict__ out, const T* __restrict__ x, const T* __restrict__ residual,
                 const T* __restrict__ gain, int rows, int width) {
  using Vector = Pack<T, VEC>;
  extern __shared__ float kept[];
  __shared__ float partial[BLOCK / 32];

  const int lane = threadIdx.x % LANES, slot = threadIdx.x / LANES;
  const int row = blockIdx.x * (BLOCK / LANES) + slot;
  const int packs = row < rows ? width / VEC : 0;
  const size_t first = static_cast<size_t>(row) * packs;
  const Vector* xs = reinterpret_cast<const Vector*>(x) + first;
  const Vector* rs = reinterpret_cast<const Vector*>(residual) + first;

  float squares = 0.0f;
#pragma unroll UNROLL
  for (int p = lane; p < packs; p += LANES) {
    const Vector a = xs[p], b = rs[p];
#pragma unroll
    for (int e = 0; e < VEC; ++e) {
      const float sum = static_cast<float>(a.v[e]) + static_cast<float>(b.v[e]);
      if constexpr (KEEP) kept[slot * width + e * packs + p] = sum;
      squares += sum * sum;
    }
  }
  squares = warp_sum<(LANES < 32 ? LANES : 32)>(squares);
  if constexpr (LANES > 32) {
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = squares;
    __syncthreads();
    squares = 0.0f;
    for (int w = 0; w < LANES / 32; ++w) squares += partial[slot * (LANES / 32) + w];
  }
  const float scale = rsqrtf(squares / width + 1e-6f);

#pragma unroll UNROLL
  for (int p = lane; p < packs; p += LANES) {
    const Vector g = reinterpret_cast<const Vector*>(gain)[p];
    Vector a, b, result;
    if constexpr (!KEEP) {
      a = xs[p];
      b = rs[p];
    }
#pragma unroll
    for (int e = 0; e < VEC; ++e) {
      const float sum = KEEP ? kept[slot * width + e * packs + p]
                             : static_cast<float>(a.v[e]) + static_cast<float>(b.v[e]);
      result.v[e] = static_cast<T>(sum * scale * static_cast<float>(g.v[e]));
    }
    reinterpret_cast<Vector*>(out)[first + p] = result;
  }
}

}  // namespace layers
