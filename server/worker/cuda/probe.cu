// The same kernels as in opencl/probe.cl, with that file's VECTOR as float4 and its LANES as float.

extern "C" __global__ void nothing(float* out) {}

extern "C" __global__ void copy(const float4* from, float4* to) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

extern "C" __global__ void sweep(const float4* data, float* out, unsigned groups) {
  data += blockIdx.x % groups * 4 * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float4 part = data[i * blockDim.x];
    sum += part.x + part.y + part.z + part.w;
  }
  if (sum < 0) out[0] = sum;
}

extern "C" __global__ void arithmetic(float* out, float factor, unsigned rounds) {
  float chain[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) chain[i] = out[i] + threadIdx.x;
#pragma unroll 8
  for (unsigned round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 16; ++i) chain[i % 8] = chain[i % 8] * factor + factor;
  }
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) sum += chain[i];
  out[8 + blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
