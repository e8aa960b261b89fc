#include <cuda_fp16.h>

extern "C" __global__ void linear_reference(half* y, const signed char* x, const signed char* w,
                                            const float* scales, int n, int k) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = 0;
  for (int i = 0; i < k; i++) sum += x[row * k + i] * w[col * k + i];
  y[row * n + col] = __float2half(sum * scales[col]);
}
