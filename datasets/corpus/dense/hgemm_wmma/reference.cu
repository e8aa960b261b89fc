#include <cuda_fp16.h>

extern "C" __global__ void hgemm_reference(float* c, const half* a, const half* b, int n, int k) {
  const int row = blockIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (col >= n) return;
  float sum = 0;
  for (int i = 0; i < k; i++) sum += __half2float(a[row * k + i]) * __half2float(b[i * n + col]);
  c[row * n + col] = sum;
}
