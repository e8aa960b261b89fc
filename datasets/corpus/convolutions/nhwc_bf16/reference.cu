#include <cuda_bf16.h>

extern "C" __global__ void conv_reference(float* out, const __nv_bfloat16* in,
                                          const __nv_bfloat16* weights, int width, int channels,
                                          int filters) {
  const int x = blockIdx.x, y = blockIdx.y, f = threadIdx.x;
  float sum = 0;
  for (int dy = 0; dy < 3; dy++)
    for (int dx = 0; dx < 3; dx++)
      for (int c = 0; c < channels; c++)
        sum += __bfloat162float(in[((y + dy) * (width + 2) + x + dx) * channels + c]) *
               __bfloat162float(weights[((dy * 3 + dx) * channels + c) * filters + f]);
  out[(y * width + x) * filters + f] = sum;
}
