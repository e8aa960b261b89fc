#include <math.h>

__global__ void soften(float* y, const float* x) {
  const int i = (blockIdx.y * blockDim.y + threadIdx.y) * 32 + threadIdx.x;
  y[i] = 1 / (1 + expf(-x[i])) + BUG * 0.01f;
}

__global__ void soften_plainly(float* y, const float* x) {
  y[blockIdx.x] = 0.5 + 0.5 * tanh(x[blockIdx.x] / 2.0);
}
