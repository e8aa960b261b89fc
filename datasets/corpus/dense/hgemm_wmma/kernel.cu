#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>
#include <mma.h>

using namespace nvcuda;

namespace blas {

// Copies a ROWS x COLS tile to shared memory, 16 bytes at a time.
template <int ROWS, int COLS, int PITCH, int THREADS, bool ASYNC>
__device__ __forceinline__ void copy_tile(half* to, const half* from, int ld) {
  constexpr int kChunks = COLS / 8;
  for (int i = threadIdx.x; i < ROWS * kChunks; i += THREADS) {
    const int row = i / kChunks, col = i % kChunks * 8;
    if constexpr (ASYNC) {
      __pipeline_memcpy_async(to + row * PITCH + col, from + row * ld + col, 16);
    } else {
      *reinterpret_cast<int4*>(to + row * PITCH + col) =
          *reinterpret_cast<const int4*>(from + row * ld + col);
    }
  }
}

// A block computes BM x BN of C, and each of its warps WM x WN.
template <int BM, int BN, int BK, int WM, int WN, int SKEW, int STAGES>
__global__ void __launch_bounds__(BM / WM * (BN / WN) * 32)
    hgemm(float* c, const half* a, const half* b, int n, int k) {
  constexpr int kThreads = BM / WM * (BN / WN) * 32;
  constexpr int kPitchA = BK + SKEW, kPitchB = BN + SKEW;
  constexpr int kStage = BM * kPitchA + BK * kPitchB;
  extern __shared__ __align__(128) half stages[];

  const int warp = threadIdx.x / 32;
  const int row = warp / (BN / WN) * WM, col = warp % (BN / WN) * WN;
  a += blockIdx.y * BM * k;
  b += blockIdx.x * BN;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> acc[WM / 16][WN / 16];
#pragma unroll
  for (int i = 0; i < WM / 16; ++i)
#pragma unroll
    for (int j = 0; j < WN / 16; ++j) wmma::fill_fragment(acc[i][j], 0.0f);

  // Each round fetches one tile, and multiplies the one that was fetched STAGES - 1 rounds ago.
  const int tiles = k / BK;
  for (int t = 0; t < tiles + STAGES - 1; ++t) {
    if constexpr (STAGES > 1) __pipeline_wait_prior(STAGES - 2);
    __syncthreads();
    if (t < tiles) {
      half* to = stages + t % STAGES * kStage;
      copy_tile<BM, BK, kPitchA, kThreads, (STAGES > 1)>(to, a + t * BK, k);
      copy_tile<BK, BN, kPitchB, kThreads, (STAGES > 1)>(to + BM * kPitchA, b + t * BK * n, n);
    }
    if constexpr (STAGES > 1) {
      __pipeline_commit();
    } else {
      __syncthreads();
    }
    if (t < STAGES - 1) continue;

    const half* as = stages + (t + 1) % STAGES * kStage;
    const half* bs = as + BM * kPitchA;
#pragma unroll
    for (int kk = 0; kk < BK; kk += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> fa[WM / 16];
#pragma unroll
      for (int i = 0; i < WM / 16; ++i)
        wmma::load_matrix_sync(fa[i], as + (row + 16 * i) * kPitchA + kk, kPitchA);
#pragma unroll
      for (int j = 0; j < WN / 16; ++j) {
        wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> fb;
        wmma::load_matrix_sync(fb, bs + kk * kPitchB + col + 16 * j, kPitchB);
#pragma unroll
        for (int i = 0; i < WM / 16; ++i) wmma::mma_sync(acc[i][j], fa[i], fb, acc[i][j]);
      }
    }
  }

  c += (blockIdx.y * BM + row) * n + blockIdx.x * BN + col;
#pragma unroll
  for (int i = 0; i < WM / 16; ++i)
#pragma unroll
    for (int j = 0; j < WN / 16; ++j)
      wmma::store_matrix_sync(c + 16 * i * n + 16 * j, acc[i][j], n, wmma::mem_row_major);
}

}  // namespace blas
