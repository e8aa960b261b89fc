// Advances FUSE steps in shared memory. The part of the tile that is valid shrinks with each.
template <int BX, int BY, int TX, int TY, int FUSE>
__global__ void __launch_bounds__(BX * BY)
    thermal_steps(float* __restrict__ next, const float* __restrict__ heat,
                  const float* __restrict__ power, int nx, int ny) {
  constexpr int W = BX * TX, H = BY * TY;
  extern __shared__ float planes[];
  float* now = planes;
  float* then = planes + W * H;
  const int x0 = int(blockIdx.x) * (W - 2 * FUSE) - FUSE;
  const int y0 = int(blockIdx.y) * (H - 2 * FUSE) - FUSE;

  // Beyond the chip the temperature is held at 0.
  float source[TY][TX];
#pragma unroll
  for (int j = 0; j < TY; ++j) {
#pragma unroll
    for (int i = 0; i < TX; ++i) {
      const int u = threadIdx.x + i * BX, v = threadIdx.y + j * BY;
      const int x = x0 + u, y = y0 + v;
      const bool inside = x >= 0 && x < nx && y >= 0 && y < ny;
      now[v * W + u] = inside ? heat[y * nx + x] : 0.0f;
      source[j][i] = inside ? power[y * nx + x] : 0.0f;
    }
  }

#pragma unroll 1
  for (int step = 1; step <= FUSE; ++step) {
    __syncthreads();
#pragma unroll
    for (int j = 0; j < TY; ++j) {
#pragma unroll
      for (int i = 0; i < TX; ++i) {
        const int u = threadIdx.x + i * BX, v = threadIdx.y + j * BY;
        if (u < step || u >= W - step || v < step || v >= H - step) continue;
        const int x = x0 + u, y = y0 + v, at = v * W + u;
        const bool inside = x >= 0 && x < nx && y >= 0 && y < ny;
        const float around = now[at - 1] + now[at + 1] + now[at - W] + now[at + W];
        const float value = 0.6f * now[at] + 0.1f * around + source[j][i];
        if (step < FUSE)
          then[at] = inside ? value : 0.0f;
        else if (inside)
          next[y * nx + x] = value;
      }
    }
    float* const spent = now;
    now = then;
    then = spent;
  }
}
