#include <cuda_fp16.h>

extern "C" __global__ void decimate_reference(float2* out, const __half2* samples,
                                              const float* weights, int outputs) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= outputs) return;
  float2 sum = make_float2(0, 0);
  for (int t = 0; t < 128; t++) {
    const float2 sample = __half22float2(samples[4 * i + t]);
    sum.x += weights[t] * sample.x;
    sum.y += weights[t] * sample.y;
  }
  out[i] = sum;
}
