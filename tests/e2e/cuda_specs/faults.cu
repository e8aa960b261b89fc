// It faults and hangs, so it is never to run on a GPU.
#include <assert.h>

__global__ void __launch_bounds__(64) misbehave(float* y, float* x) {
  const int i = threadIdx.x;
  y[i] = x[i];
#if MODE == 1
  y[i + (1LL << 40)] = 0;
#elif MODE == 2
  while (*(volatile float*)x > -1) {}
#elif MODE == 3
  y[i] = undeclared;
#elif MODE == 4
  y[i + 1] = x[i];
  __syncthreads();
  y[i] = x[i];
#elif MODE == 5
  x[i] = -1;
#elif MODE == 6
  *(float4*)(y + 1) = *(float4*)x;
#elif MODE == 7
  assert(i < 0);
#elif MODE == 0
  for (int step = 0; step < 100; ++step) y[i] = ((volatile float*)x)[i];
#endif
}
