#include <cuda_fp16.h>

extern "C" __global__ void spmm_reference(float* y, const half* blocks, const int* block_cols,
                                          const half* x, int per_row, int n) {
  const int row = blockIdx.x, col = blockIdx.y * blockDim.x + threadIdx.x;
  if (col >= n) return;
  float sum = 0;
  for (int e = row / 32 * per_row; e < (row / 32 + 1) * per_row; e++)
    for (int k = 0; k < 32; k++)
      sum += __half2float(blocks[(e * 32 + row % 32) * 32 + k]) *
             __half2float(x[(block_cols[e] * 32 + k) * n + col]);
  y[row * n + col] = sum;
}
