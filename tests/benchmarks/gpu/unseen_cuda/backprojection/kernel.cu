// Each thread sums, for PIXELS_X x PIXELS_Y pixels, the detector's reading from every angle.
extern "C" __global__ void __launch_bounds__(BLOCK_X * BLOCK_Y)
    backproject(float* __restrict__ image, const float* __restrict__ sinogram, int size, int angles,
                int detectors) {
  constexpr int kUnroll = UNROLL;
  constexpr int kTable = 256;
  const int x0 = blockIdx.x * BLOCK_X * PIXELS_X + threadIdx.x;
  const int y0 = (blockIdx.y * BLOCK_Y + threadIdx.y) * PIXELS_Y;
  float sum[PIXELS_Y][PIXELS_X] = {};

  for (int first = 0; first < angles; first += kTable) {
    const int count = min(kTable, angles - first);
#if TRIG_TABLE
    __shared__ float2 table[kTable];
    __syncthreads();
    for (int a = threadIdx.y * BLOCK_X + threadIdx.x; a < count; a += BLOCK_X * BLOCK_Y)
      sincospif(float(first + a) / angles, &table[a].y, &table[a].x);
    __syncthreads();
#endif
#pragma unroll kUnroll
    for (int a = 0; a < count; a++) {
#if TRIG_TABLE
      const float2 direction = table[a];
#else
      float2 direction;
      sincospif(float(first + a) / angles, &direction.y, &direction.x);
#endif
      const float* readings = sinogram + (first + a) * detectors;
#pragma unroll
      for (int j = 0; j < PIXELS_Y; j++) {
#pragma unroll
        for (int i = 0; i < PIXELS_X; i++) {
          const float x = x0 + i * BLOCK_X - size / 2, y = y0 + j - size / 2;
          const float t = x * direction.x + y * direction.y + detectors / 2;
          const int cell = int(t);
          sum[j][i] += readings[cell] + (t - cell) * (readings[cell + 1] - readings[cell]);
        }
      }
    }
  }

#pragma unroll
  for (int j = 0; j < PIXELS_Y; j++)
#pragma unroll
    for (int i = 0; i < PIXELS_X; i++) image[(y0 + j) * size + x0 + i * BLOCK_X] = sum[j][i];
}
