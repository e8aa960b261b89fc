#include <cuda_fp16.h>

extern "C" __global__ void scores_reference(__half* scores, const __half* q, const __half* k,
                                            int length, float scale) {
  const int key = blockIdx.x * blockDim.x + threadIdx.x, query = blockIdx.y, head = blockIdx.z;
  if (key >= length) return;
  float sum = 0;
  for (int d = 0; d < 128; d++)
    sum += __half2float(q[(head * length + query) * 128 + d]) *
           __half2float(k[(head * length + key) * 128 + d]);
  scores[(head * length + query) * length + key] = __float2half(sum * scale);
}
