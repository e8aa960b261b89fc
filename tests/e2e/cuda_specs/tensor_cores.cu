#include <mma.h>

using namespace nvcuda::wmma;

// A warp makes an M by N tile of the product of two matrices of 32 by 32.
__global__ void multiply(float* c, const half* a, const half* b) {
  fragment<matrix_a, M, N, K, half, row_major> left;
  fragment<matrix_b, M, N, K, half, row_major> right;
  fragment<accumulator, M, N, K, float> sum;
  fill_fragment(sum, BUG);
  for (int k = 0; k < 32; k += K) {
    load_matrix_sync(left, a + blockIdx.y * M * 32 + k, 32);
    load_matrix_sync(right, b + k * 32 + blockIdx.x * N, 32);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c + blockIdx.y * M * 32 + blockIdx.x * N, sum, 32, mem_row_major);
}
