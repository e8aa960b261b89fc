#include <cuda_bf16.h>
#include <mma.h>

using namespace nvcuda;
using bf16 = __nv_bfloat16;

// A warp makes PIXEL_TILES x 16 pixels of one row, for FILTER_TILES x 16 filters. The warps of a
// block take neighbouring rows and the same filters, so they can share each tap's weights.
extern "C" __global__ void __launch_bounds__(32 * ROWS)
    conv3x3_nhwc(float* out, const bf16* in, const bf16* weights, int width, int channels,
                 int filters) {
  constexpr int kUnroll = UNROLL;
  const int x = blockIdx.x * 16 * PIXEL_TILES;
  const int y = blockIdx.y * ROWS + threadIdx.y;
  const int f = blockIdx.z * 16 * FILTER_TILES;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> acc[PIXEL_TILES][FILTER_TILES];
#pragma unroll
  for (int p = 0; p < PIXEL_TILES; ++p)
#pragma unroll
    for (int q = 0; q < FILTER_TILES; ++q) wmma::fill_fragment(acc[p][q], 0.f);

#pragma unroll 1
  for (int tap = 0; tap < 9; ++tap) {
    const bf16* pixels = in + ((y + tap / 3) * (width + 2) + x + tap % 3) * channels;
    const bf16* slice = weights + tap * channels * filters + f;
#if SHARE_WEIGHTS
    extern __shared__ __align__(32) bf16 staged[];
    constexpr int pitch = 16 * FILTER_TILES + PAD;
    constexpr int chunks = 2 * FILTER_TILES;
    __syncthreads();
    for (int i = threadIdx.y * 32 + threadIdx.x; i < channels * chunks; i += 32 * ROWS) {
      const int c = i / chunks, at = i % chunks * 8;
      *reinterpret_cast<uint4*>(&staged[c * pitch + at]) =
          *reinterpret_cast<const uint4*>(&slice[c * filters + at]);
    }
    __syncthreads();
    slice = staged;
#else
    const int pitch = filters;
#endif
#pragma unroll kUnroll
    for (int c = 0; c < channels; c += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, bf16, wmma::row_major> a[PIXEL_TILES];
      wmma::fragment<wmma::matrix_b, 16, 16, 16, bf16, wmma::row_major> b;
#pragma unroll
      for (int p = 0; p < PIXEL_TILES; ++p)
        wmma::load_matrix_sync(a[p], pixels + 16 * p * channels + c, channels);
#pragma unroll
      for (int q = 0; q < FILTER_TILES; ++q) {
        wmma::load_matrix_sync(b, slice + c * pitch + 16 * q, pitch);
#pragma unroll
        for (int p = 0; p < PIXEL_TILES; ++p) wmma::mma_sync(acc[p][q], a[p], b, acc[p][q]);
      }
    }
  }

#pragma unroll
  for (int p = 0; p < PIXEL_TILES; ++p)
#pragma unroll
    for (int q = 0; q < FILTER_TILES; ++q)
      wmma::store_matrix_sync(out + (y * width + x + 16 * p) * filters + f + 16 * q, acc[p][q],
                              filters, wmma::mem_row_major);
}
