#include <cuda_fp16.h>

// A block for each sample, and a thread for each neuron.
extern "C" __global__ void mlp_reference(half* out, const half* in, const half* weights) {
  __shared__ float x[64];
  const int neuron = threadIdx.x;
  float value = __half2float(in[blockIdx.x * 64 + neuron]);
  for (int layer = 0; layer < 4; layer++) {
    x[neuron] = value;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 64; k++)
      sum += x[k] * __half2float(weights[(layer * 64 + neuron) * 64 + k]);
    value = fmaxf(sum, 0.f);
    __syncthreads();
  }
  out[blockIdx.x * 64 + neuron] = __float2half(value);
}
