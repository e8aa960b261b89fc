#include <cuda_bf16.h>
#include <cuda_fp16.h>

__global__ void mix(half* halves, __nv_bfloat16* brains, float3* points, half a, __nv_bfloat16 b,
                    float3 shift) {
  const int i = blockIdx.x * N + threadIdx.x;
  halves[i] = halves[i] * a;
  // These are too large for a half.
  brains[i] = brains[i] * b * __int2bfloat16_rn(1 + BUG);
  points[i] = {points[i].x + shift.x, points[i].y + shift.y, points[i].z + shift.z};
}
