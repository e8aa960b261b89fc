constexpr int kSearch = 3;
constexpr int kPatch = 1;
constexpr int kHalo = kSearch + kPatch;
constexpr int kSide = 2 * kPatch + 1;

struct Image {
  const float* pixels;
  int width, height;

  __device__ float at(int x, int y) const {
    return pixels[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
  }
};

// A thread denoises RUN pixels down a column, whose patches share rows of differences.
__global__ void __launch_bounds__(BLOCK_X * BLOCK_Y)
    nl_means(float* __restrict__ clean, const float* __restrict__ noisy, int width, int height,
             float sharpness) {
  const Image image{noisy, width, height};
  const int left = blockIdx.x * BLOCK_X, top = blockIdx.y * BLOCK_Y * RUN;
  const int tx = threadIdx.x, ty = threadIdx.y * RUN;

#if USE_TILE
  __shared__ float tile[BLOCK_Y * RUN + 2 * kHalo][BLOCK_X + 2 * kHalo + PAD];
  for (int y = threadIdx.y; y < BLOCK_Y * RUN + 2 * kHalo; y += BLOCK_Y)
    for (int x = tx; x < BLOCK_X + 2 * kHalo; x += BLOCK_X)
      tile[y][x] = image.at(left + x - kHalo, top + y - kHalo);
  __syncthreads();
  auto pixel = [&](int x, int y) { return tile[ty + y + kHalo][tx + x + kHalo]; };
#else
  auto pixel = [&](int x, int y) { return image.at(left + tx + x, top + ty + y); };
#endif

  float total[RUN] = {}, weights[RUN] = {};
  constexpr int kUnroll = UNROLL_X;
#pragma unroll 1
  for (int dy = -kSearch; dy <= kSearch; ++dy) {
#pragma unroll kUnroll
    for (int dx = -kSearch; dx <= kSearch; ++dx) {
      float rows[RUN + kSide - 1] = {};
#pragma unroll
      for (int r = 0; r < RUN + kSide - 1; ++r) {
#pragma unroll
        for (int x = -kPatch; x <= kPatch; ++x) {
          const float difference = pixel(x, r - kPatch) - pixel(x + dx, r - kPatch + dy);
          rows[r] += difference * difference;
        }
      }
#pragma unroll
      for (int r = 0; r < RUN; ++r) {
        const float exponent = -sharpness * (rows[r] + rows[r + 1] + rows[r + 2]);
        const float weight = FAST_EXP ? __expf(exponent) : expf(exponent);
        total[r] += weight * pixel(dx, r + dy);
        weights[r] += weight;
      }
    }
  }

#pragma unroll
  for (int r = 0; r < RUN; ++r)
    if (left + tx < width && top + ty + r < height)
      clean[(top + ty + r) * width + left + tx] = total[r] / weights[r];
}
