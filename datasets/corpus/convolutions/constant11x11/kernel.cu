#define SIDE 11
#define TILE_W (block_size_x * tile_size_x)
#define TILE_H (block_size_y * tile_size_y)

__constant__ float d_filter[SIDE * SIDE];

// The input is larger than the output by SIDE - 1 in each direction.
extern "C" __global__ void __launch_bounds__(block_size_x * block_size_y)
    convolve(float* output, const float* input, int width, int height) {
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int x0 = blockIdx.x * TILE_W, y0 = blockIdx.y * TILE_H;
  const int pitch = width + SIDE - 1;
#define INPUT(y, x) input[min(y0 + (y), height + SIDE - 2) * pitch + min(x0 + (x), pitch - 1)]

#if use_shared
  __shared__ float tile[TILE_H + SIDE - 1][TILE_W + SIDE - 1];
  for (int y = ty; y < TILE_H + SIDE - 1; y += block_size_y)
    for (int x = tx; x < TILE_W + SIDE - 1; x += block_size_x) tile[y][x] = INPUT(y, x);
  __syncthreads();
#define PIXEL(y, x) tile[y][x]
#else
#define PIXEL(y, x) __ldg(&INPUT(y, x))
#endif

  float sum[tile_size_y][tile_size_x] = {};
#if unroll_columns
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int fx = 0; fx < SIDE; fx++) {
#pragma unroll
    for (int i = 0; i < tile_size_x; i++) {
      // Each pixel of a column is read once, for all the outputs that it reaches.
#pragma unroll
      for (int y = 0; y < tile_size_y + SIDE - 1; y++) {
        const float pixel = PIXEL(ty * tile_size_y + y, tx + i * block_size_x + fx);
#pragma unroll
        for (int j = 0; j < tile_size_y; j++)
          if (y >= j && y - j < SIDE) sum[j][i] += pixel * d_filter[(y - j) * SIDE + fx];
      }
    }
  }

#pragma unroll
  for (int j = 0; j < tile_size_y; j++) {
#pragma unroll
    for (int i = 0; i < tile_size_x; i++) {
      const int x = x0 + tx + i * block_size_x, y = y0 + ty * tile_size_y + j;
      if (x < width && y < height) output[y * width + x] = sum[j][i];
    }
  }
}
