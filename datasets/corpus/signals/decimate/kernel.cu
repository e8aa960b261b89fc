#include <cuda_fp16.h>

namespace dsp {

constexpr int kTaps = 128;
constexpr int kFactor = 4;
__constant__ float taps[kTaps];

// Where a sample lies in shared memory. A gap after every 32 spreads a stride over the banks.
__device__ __forceinline__ int place(int i) { return GAPS ? i + i / 32 : i; }

// The samples are complex. There are kFactor * outputs + kTaps of them.
__global__ void __launch_bounds__(THREADS)
    decimate(float2* __restrict__ out, const __half2* __restrict__ samples, int outputs) {
  constexpr int kUnroll = UNROLL;
  const int first = blockIdx.x * THREADS * PER_THREAD;
  const int available = kFactor * (outputs - first) + kTaps;
  samples += kFactor * first;

#if STAGED
  extern __shared__ __half2 window[];
  for (int i = threadIdx.x; i < kFactor * THREADS * PER_THREAD + kTaps; i += THREADS)
    window[place(i)] = samples[min(i, available - 1)];
  __syncthreads();
#endif

  int mine[PER_THREAD];
  float2 sum[PER_THREAD];
#pragma unroll
  for (int p = 0; p < PER_THREAD; ++p) {
    mine[p] = ADJACENT ? threadIdx.x * PER_THREAD + p : p * THREADS + threadIdx.x;
    sum[p] = make_float2(0.0f, 0.0f);
  }

#pragma unroll kUnroll
  for (int t = 0; t < kTaps; ++t) {
#pragma unroll
    for (int p = 0; p < PER_THREAD; ++p) {
#if STAGED
      const float2 sample = __half22float2(window[place(kFactor * mine[p] + t)]);
#else
      const float2 sample = __half22float2(samples[min(kFactor * mine[p] + t, available - 1)]);
#endif
      sum[p].x = fmaf(taps[t], sample.x, sum[p].x);
      sum[p].y = fmaf(taps[t], sample.y, sum[p].y);
    }
  }

#pragma unroll
  for (int p = 0; p < PER_THREAD; ++p)
    if (first + mine[p] < outputs) out[first + mine[p]] = sum[p];
}

}  // namespace dsp
