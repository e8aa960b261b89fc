constexpr int kFeatures = 32;
constexpr int kDepth = 8;
// A tree is a heap whose root is node 1.
constexpr int kNodes = 1 << kDepth;

// A thread takes one sample down TOGETHER trees at a time. The rows of a block divide the trees.
extern "C" __global__ void __launch_bounds__(SAMPLES * SPLIT)
    forest(float* __restrict__ scores, const float* __restrict__ samples,
           const unsigned char* __restrict__ features, const float* __restrict__ thresholds,
           const float* __restrict__ leaves, int count, int trees) {
  constexpr int kThreads = SAMPLES * SPLIT, kGroup = TOGETHER * SPLIT;
  const int thread = threadIdx.y * SAMPLES + threadIdx.x;
  const int first = blockIdx.x * SAMPLES;

#if SAMPLE_LAYOUT == 0
  const float* mine = samples + min(first + int(threadIdx.x), count - 1) * kFeatures;
  constexpr int kStride = 1;
#else
  // By sample, with a gap after each, or by feature.
  constexpr int kStride = SAMPLE_LAYOUT == 1 ? 1 : SAMPLES;
  constexpr int kSampleStride = SAMPLE_LAYOUT == 1 ? kFeatures + 1 : 1;
  __shared__ float cached[SAMPLES * (kFeatures + 1)];
  for (int i = thread; i < SAMPLES * kFeatures; i += kThreads)
    cached[i / kFeatures * kSampleStride + i % kFeatures * kStride] =
        samples[min(first * kFeatures + i, count * kFeatures - 1)];
  __syncthreads();
  const float* mine = cached + threadIdx.x * kSampleStride;
#endif

  float score = 0;
  for (int group = 0; group < trees; group += kGroup) {
    const unsigned char* feature = features + group * kNodes;
    const float* threshold = thresholds + group * kNodes;
#if STAGE_TREES
    __shared__ unsigned char staged_features[kGroup * kNodes];
    __shared__ float staged_thresholds[kGroup * kNodes];
    __syncthreads();
    for (int i = thread; i < kGroup * kNodes; i += kThreads) {
      staged_features[i] = feature[i];
      staged_thresholds[i] = threshold[i];
    }
    __syncthreads();
    feature = staged_features;
    threshold = staged_thresholds;
#endif
    int node[TOGETHER];
#pragma unroll
    for (int t = 0; t < TOGETHER; t++) node[t] = 1;
    constexpr int kUnroll = UNROLL_LEVELS;
#pragma unroll kUnroll
    for (int level = 0; level < kDepth; level++) {
#pragma unroll
      for (int t = 0; t < TOGETHER; t++) {
        const int at = (threadIdx.y * TOGETHER + t) * kNodes + node[t];
        node[t] = 2 * node[t] + (mine[feature[at] * kStride] > threshold[at]);
      }
    }
#pragma unroll
    for (int t = 0; t < TOGETHER; t++)
      score += leaves[(group + threadIdx.y * TOGETHER + t) * kNodes + node[t] - kNodes];
  }

#if SPLIT > 1
  __shared__ float partial[SPLIT][SAMPLES];
  partial[threadIdx.y][threadIdx.x] = score;
  __syncthreads();
  if (threadIdx.y > 0) return;
  for (int s = 1; s < SPLIT; s++) score += partial[s][threadIdx.x];
#endif
  if (first + int(threadIdx.x) < count) scores[first + threadIdx.x] = score;
}
