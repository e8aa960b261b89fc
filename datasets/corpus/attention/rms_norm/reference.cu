#include <cuda_bf16.h>

extern "C" __global__ void rms_norm_reference(__nv_bfloat16* out, const __nv_bfloat16* x,
                                              const __nv_bfloat16* residual,
                                              const __nv_bfloat16* gain, int rows, int width) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double squares = 0;
  for (int i = row * width; i < (row + 1) * width; i++) {
    const double sum = __bfloat162float(x[i]) + __bfloat162float(residual[i]);
    squares += sum * sum;
  }
  const float scale = 1 / sqrt(squares / width + 1e-6);
  for (int i = row * width; i < (row + 1) * width; i++)
    out[i] = __float2bfloat16((__bfloat162float(x[i]) + __bfloat162float(residual[i])) * scale *
                              __bfloat162float(gain[i % width]));
}
