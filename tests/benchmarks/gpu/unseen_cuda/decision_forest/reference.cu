extern "C" __global__ void forest_reference(float* scores, const float* samples,
                                            const unsigned char* features, const float* thresholds,
                                            const float* leaves, int count, int trees) {
  const int sample = blockIdx.x * blockDim.x + threadIdx.x;
  if (sample >= count) return;
  float score = 0;
  for (int tree = 0; tree < trees; tree++) {
    int node = 1;
    while (node < 256) {
      const int at = tree * 256 + node;
      node = 2 * node + (samples[sample * 32 + features[at]] > thresholds[at]);
    }
    score += leaves[tree * 256 + node - 256];
  }
  scores[sample] = score;
}
