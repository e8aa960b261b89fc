#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

#define BS 32 /* the side of a stored block */
#define STRIPS (BS / 16 / ROW_TILES)

/* A thread block takes one row of blocks. threadIdx.y picks the columns, and z the strip. */
extern "C" __global__ void __launch_bounds__(32 * WARPS_X * STRIPS)
blocked_ell_spmm(float *y, const half *blocks, const int *block_cols, const half *x, int per_row,
                 int n)
{
    const int unroll = UNROLL;
#if ROWS_FIRST
    int block_row = blockIdx.x, panel = blockIdx.y;
#else
    int block_row = blockIdx.y, panel = blockIdx.x;
#endif
    int col = (panel * WARPS_X + threadIdx.y) * 16 * COL_TILES;
    int row = threadIdx.z * 16 * ROW_TILES;

    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a[ROW_TILES];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c[ROW_TILES][COL_TILES];
#pragma unroll
    for (int i = 0; i < ROW_TILES; i++)
#pragma unroll
        for (int j = 0; j < COL_TILES; j++) wmma::fill_fragment(c[i][j], 0.0f);

#pragma unroll unroll
    for (int e = 0; e < per_row; e++) {
        const half *block = blocks + (size_t)(block_row * per_row + e) * BS * BS;
        const half *panel_x = x + (size_t)block_cols[block_row * per_row + e] * BS * n + col;
#if PITCH
        __shared__ __align__(32) half copy[BS * PITCH];
        int tid = (threadIdx.z * WARPS_X + threadIdx.y) * 32 + threadIdx.x;
        __syncthreads();
        for (int i = 8 * tid; i < BS * BS; i += 8 * 32 * WARPS_X * STRIPS)
            *(float4 *)&copy[i / BS * PITCH + i % BS] = *(const float4 *)&block[i];
        __syncthreads();
        block = copy;
#endif
        const int ld = PITCH ? PITCH : BS;
#pragma unroll
        for (int k = 0; k < BS; k += 16) {
#pragma unroll
            for (int i = 0; i < ROW_TILES; i++)
                wmma::load_matrix_sync(a[i], block + (row + 16 * i) * ld + k, ld);
#pragma unroll
            for (int j = 0; j < COL_TILES; j++) {
                wmma::load_matrix_sync(b, panel_x + k * n + 16 * j, n);
#pragma unroll
                for (int i = 0; i < ROW_TILES; i++) wmma::mma_sync(c[i][j], a[i], b, c[i][j]);
            }
        }
    }

#pragma unroll
    for (int i = 0; i < ROW_TILES; i++)
#pragma unroll
        for (int j = 0; j < COL_TILES; j++)
            wmma::store_matrix_sync(y + (size_t)(block_row * BS + row + 16 * i) * n + col + 16 * j,
                                    c[i][j], n, wmma::mem_row_major);
}
