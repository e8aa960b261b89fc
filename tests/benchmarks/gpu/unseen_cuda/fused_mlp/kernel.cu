#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda;

constexpr int kWidth = 64;
constexpr int kLayers = 4;
constexpr int kPitch = kWidth + SKEW;
constexpr int kRows = WARPS_Y * ROW_TILES * 16;
constexpr int kColumnTiles = kWidth / 16 / WARPS_X;
constexpr int kThreads = 32 * WARPS_X * WARPS_Y;

#if COPY_HALVES == 8
using Chunk = uint4;
#else
using Chunk = unsigned;
#endif

__device__ __forceinline__ void copy_rows(half* to, int to_pitch, const half* from, int from_pitch,
                                          int rows) {
  for (int i = threadIdx.x * COPY_HALVES; i < rows * kWidth; i += kThreads * COPY_HALVES) {
    *reinterpret_cast<Chunk*>(to + i / kWidth * to_pitch + i % kWidth) =
        *reinterpret_cast<const Chunk*>(from + i / kWidth * from_pitch + i % kWidth);
  }
}

// A block takes its samples through all the layers, with their activations in shared memory.
extern "C" __global__ void __launch_bounds__(kThreads)
    fused_mlp(half* out, const half* in, const half* weights) {
  __shared__ __align__(32) half activations[kRows * kPitch];
  const int warp = threadIdx.x / 32;
  const int row = warp / WARPS_X * ROW_TILES * 16, col = warp % WARPS_X * kColumnTiles * 16;

#pragma unroll 1
  for (int batch = 0; batch < BATCHES; ++batch) {
    const int first = (blockIdx.x * BATCHES + batch) * kRows;
    copy_rows(activations, kPitch, in + first * kWidth, kWidth, kRows);

#pragma unroll 1
    for (int layer = 0; layer < kLayers; ++layer) {
      const half* matrix = weights + layer * kWidth * kWidth;
#if STAGE_WEIGHTS
      __shared__ __align__(32) half staged[kWidth * kPitch];
      copy_rows(staged, kPitch, matrix, kWidth, kWidth);
      matrix = staged;
#endif
      constexpr int kMatrixPitch = STAGE_WEIGHTS ? kPitch : kWidth;
      __syncthreads();

      wmma::fragment<wmma::accumulator, 16, 16, 16, half> sum[ROW_TILES][kColumnTiles];
#pragma unroll
      for (int i = 0; i < ROW_TILES; ++i)
#pragma unroll
        for (int j = 0; j < kColumnTiles; ++j) wmma::fill_fragment(sum[i][j], __float2half(0.f));
#pragma unroll
      for (int k = 0; k < kWidth; k += 16) {
        wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b[kColumnTiles];
#pragma unroll
        for (int j = 0; j < kColumnTiles; ++j)
          wmma::load_matrix_sync(b[j], matrix + (col + 16 * j) * kMatrixPitch + k, kMatrixPitch);
#pragma unroll
        for (int i = 0; i < ROW_TILES; ++i) {
          wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
          wmma::load_matrix_sync(a, activations + (row + 16 * i) * kPitch + k, kPitch);
#pragma unroll
          for (int j = 0; j < kColumnTiles; ++j) wmma::mma_sync(sum[i][j], a, b[j], sum[i][j]);
        }
      }
      __syncthreads();

#pragma unroll
      for (int i = 0; i < ROW_TILES; ++i) {
#pragma unroll
        for (int j = 0; j < kColumnTiles; ++j) {
#pragma unroll
          for (int e = 0; e < sum[i][j].num_elements; ++e)
            sum[i][j].x[e] = __hmax(sum[i][j].x[e], __float2half(0.f));
          wmma::store_matrix_sync(activations + (row + 16 * i) * kPitch + col + 16 * j, sum[i][j],
                                  kPitch, wmma::mem_row_major);
        }
      }
    }
    __syncthreads();
    // The next batch's copy gives each thread the same elements, so it needs no barrier.
    copy_rows(out + first * kWidth, kWidth, activations, kPitch, kRows);
  }
}
