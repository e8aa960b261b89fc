__device__ float clamped(const float* image, int x, int y, int width, int height) {
  return image[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
}

extern "C" __global__ void nl_means_reference(float* clean, const float* noisy, int width,
                                              int height, float sharpness) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x >= width) return;
  float total = 0, weights = 0;
  for (int v = y - 3; v <= y + 3; v++) {
    for (int u = x - 3; u <= x + 3; u++) {
      float distance = 0;
      for (int k = 0; k < 9; k++) {
        const float difference = clamped(noisy, x + k % 3 - 1, y + k / 3 - 1, width, height) -
                                 clamped(noisy, u + k % 3 - 1, v + k / 3 - 1, width, height);
        distance += difference * difference;
      }
      const float weight = expf(-sharpness * distance);
      total += weight * clamped(noisy, u, v, width, height);
      weights += weight;
    }
  }
  clean[y * width + x] = total / weights;
}
