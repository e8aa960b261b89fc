#include <mma.h>

namespace wmma = nvcuda::wmma;

typedef wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major> FragA;
typedef wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major> FragB;
typedef wmma::fragment<wmma::accumulator, 16, 16, 8, float> FragC;

template <typename Fragment>
__device__ inline void load_rounded(Fragment& fragment, const float* from, int ld) {
  wmma::load_matrix_sync(fragment, from, ld);
#pragma unroll
  for (int e = 0; e < fragment.num_elements; e++)
    fragment.x[e] = wmma::__float_to_tf32(fragment.x[e]);
}

// Warps work alone, straight from global memory, each on DOWN x ACROSS tiles of one product.
extern "C" __global__ void __launch_bounds__(32 * WARPS, MIN_BLOCKS)
    batched_tf32(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b,
                 int size, int batch) {
  constexpr int unroll = UNROLL_K;
  const int down = size / (16 * DOWN), across = size / (16 * ACROSS);
  const int warp = blockIdx.x * WARPS + threadIdx.x / 32;
  if (warp >= batch * down * across) return;
#if BATCH_FASTEST
  const int matrix = warp % batch, patch = warp / batch;
#else
  const int matrix = warp / (down * across), patch = warp % (down * across);
#endif
  const int row = patch / across * 16 * DOWN, col = patch % across * 16 * ACROSS;
  const size_t base = (size_t)matrix * size * size;

  FragC sum[DOWN][ACROSS];
#pragma unroll
  for (int i = 0; i < DOWN; i++)
#pragma unroll
    for (int j = 0; j < ACROSS; j++) wmma::fill_fragment(sum[i][j], 0.0f);

#pragma unroll unroll
  for (int k = 0; k < size; k += 8) {
    FragB right[ACROSS];
#pragma unroll
    for (int j = 0; j < ACROSS; j++)
      load_rounded(right[j], b + base + k * size + col + 16 * j, size);
#pragma unroll
    for (int i = 0; i < DOWN; i++) {
      FragA left;
      load_rounded(left, a + base + (row + 16 * i) * size + k, size);
#pragma unroll
      for (int j = 0; j < ACROSS; j++) wmma::mma_sync(sum[i][j], left, right[j], sum[i][j]);
    }
  }

#pragma unroll
  for (int i = 0; i < DOWN; i++)
#pragma unroll
    for (int j = 0; j < ACROSS; j++)
      wmma::store_matrix_sync(c + base + (row + 16 * i) * size + col + 16 * j, sum[i][j], size,
                              wmma::mem_row_major);
}
