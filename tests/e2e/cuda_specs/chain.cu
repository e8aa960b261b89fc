// Every config copies x to y, and a longer chain only takes longer.
extern "C" __global__ void chain(float* y, const float* x, float one, float zero) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = x[i];
#pragma unroll 10
  for (int step = 0; step < STEPS; ++step) value = value * one + zero;
  y[i] = value;
}
