#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda::wmma;

constexpr int FRAG_N = 256 / FRAG_M;
constexpr int TILE_M = WARPS_M * REPEAT_M * FRAG_M;
constexpr int TILE_N = WARPS_N * REPEAT_N * FRAG_N;
constexpr int THREADS = 32 * WARPS_M * WARPS_N;

// Shared memory holds slabs of 16 columns, so that each fragment is contiguous.
template <int ROWS>
__device__ void stage(signed char (&slabs)[SLABS][ROWS][16], const signed char* from, int k) {
  for (int i = threadIdx.x; i < ROWS * SLABS; i += THREADS) {
    const int row = ROWS_FASTEST ? i % ROWS : i / SLABS;
    const int slab = ROWS_FASTEST ? i / ROWS : i % SLABS;
    *(int4*)slabs[slab][row] = *(const int4*)(from + row * k + 16 * slab);
  }
}

__global__ __launch_bounds__(THREADS) void linear_int8(half* y, const signed char* x,
                                                       const signed char* w, const float* scales,
                                                       int n, int k) {
  __shared__ __align__(32) signed char xs[SLABS][TILE_M][16];
  __shared__ __align__(32) signed char ws[SLABS][TILE_N][16];
  __shared__ __align__(32) int sums[WARPS_M * WARPS_N][256];

  const int warp = threadIdx.x >> 5, lane = threadIdx.x & 31;
  const int m0 = warp / WARPS_N * REPEAT_M * FRAG_M, n0 = warp % WARPS_N * REPEAT_N * FRAG_N;

  fragment<accumulator, FRAG_M, FRAG_N, 16, int> acc[REPEAT_M][REPEAT_N];
#pragma unroll
  for (int i = 0; i < REPEAT_M; i++)
#pragma unroll
    for (int j = 0; j < REPEAT_N; j++) fill_fragment(acc[i][j], 0);

  for (int k0 = 0; k0 < k; k0 += 16 * SLABS) {
    stage<TILE_M>(xs, x + blockIdx.y * TILE_M * k + k0, k);
    stage<TILE_N>(ws, w + blockIdx.x * TILE_N * k + k0, k);
    __syncthreads();
#pragma unroll
    for (int s = 0; s < SLABS; s++) {
      fragment<matrix_b, FRAG_M, FRAG_N, 16, signed char, col_major> weights[REPEAT_N];
#pragma unroll
      for (int j = 0; j < REPEAT_N; j++) load_matrix_sync(weights[j], ws[s][n0 + j * FRAG_N], 16);
#pragma unroll
      for (int i = 0; i < REPEAT_M; i++) {
        fragment<matrix_a, FRAG_M, FRAG_N, 16, signed char, row_major> inputs;
        load_matrix_sync(inputs, xs[s][m0 + i * FRAG_M], 16);
#pragma unroll
        for (int j = 0; j < REPEAT_N; j++) mma_sync(acc[i][j], inputs, weights[j], acc[i][j]);
      }
    }
    __syncthreads();
  }

  // A fragment's layout is opaque, so it goes through shared memory to meet its columns' scales.
#pragma unroll
  for (int i = 0; i < REPEAT_M; i++) {
#pragma unroll
    for (int j = 0; j < REPEAT_N; j++) {
      store_matrix_sync(sums[warp], acc[i][j], FRAG_N, mem_row_major);
      __syncwarp();
#pragma unroll 1
      for (int e = lane; e < 256; e += 32) {
        const int row = blockIdx.y * TILE_M + m0 + i * FRAG_M + e / FRAG_N;
        const int col = blockIdx.x * TILE_N + n0 + j * FRAG_N + e % FRAG_N;
        y[row * n + col] = __float2half(sums[warp][e] * scales[col]);
      }
      __syncwarp();
    }
  }
}
