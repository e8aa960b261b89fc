// A work-item computes WY rows of VW results. It reads each input row once, into registers, and
// adds it to every result row that it reaches. With STAGED, the rows come from local memory.

#define SPAN (VW + FILTER_WIDTH - 1)
#define TILE_HEIGHT (TY * WY + FILTER_HEIGHT - 1)
// Rows are padded so that a work-item can read whole strips.
#define SPAN_STRIPS ((SPAN + VW - 1) / VW)
#define TILE_STRIPS (TX - 1 + SPAN_STRIPS)

__kernel __attribute__((reqd_work_group_size(TX, TY, 1)))
void conv2d(__global const real* restrict in, __constant real* filter, __global real* restrict out,
            int width, int height, int in_pitch, int out_pitch) {
  const int x = get_global_id(0) * VW;
  const int y = get_global_id(1) * WY;
  const int last_x = width + FILTER_WIDTH - 2;
  const int last_y = height + FILTER_HEIGHT - 2;
#if STAGED
  __local real tile[TILE_HEIGHT * TILE_STRIPS * VW] __attribute__((aligned(128)));
  const int left = get_group_id(0) * TX * VW;
  const int top = get_group_id(1) * TY * WY;
#pragma unroll 2
  for (int row = get_local_id(1); row < TILE_HEIGHT; row += TY) {
    __global const real* from = in + min(top + row, last_y) * in_pitch;
#pragma unroll
    for (int first = 0; first < TILE_STRIPS * VW; first += TX) {
      const int column = first + get_local_id(0);
      if (first + TX <= TILE_STRIPS * VW || column < TILE_STRIPS * VW) {
        tile[row * TILE_STRIPS * VW + column] = from[min(left + column, last_x)];
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  if (x >= width || y >= height) return;

  strip_lanes sums[WY];
#pragma unroll
  for (int j = 0; j < WY; ++j) sums[j].whole = 0;
#if UNROLL
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int row = 0; row < WY + FILTER_HEIGHT - 1; ++row) {
    strip_lanes line[SPAN_STRIPS];
#if STAGED
#pragma unroll
    for (int i = 0; i < SPAN_STRIPS; ++i) {
      const uint at = (get_local_id(1) * WY + row) * TILE_STRIPS + get_local_id(0) + i;
      line[i].whole = *(__local const strip*)(tile + at * VW);
    }
#else
    __global const real* from = in + min(y + row, last_y) * in_pitch;
#pragma unroll
    for (int i = 0; i < SPAN; ++i) {
      line[i / VW].lane[i % VW] = from[i < FILTER_WIDTH ? x + i : min(x + i, last_x)];
    }
#endif
#pragma unroll
    for (int j = 0; j < WY; ++j) {
      if (row < j || row - j >= FILTER_HEIGHT) continue;
#pragma unroll
      for (int tap = 0; tap < FILTER_WIDTH; ++tap) {
        const real weight = filter[(row - j) * FILTER_WIDTH + tap];
#pragma unroll
        for (int i = 0; i < VW; ++i) {
          sums[j].lane[i] += weight * line[(i + tap) / VW].lane[(i + tap) % VW];
        }
      }
    }
  }
#pragma unroll
  for (int j = 0; j < WY; ++j) {
    if (y + j < height) store_clipped(sums[j].whole, out + (y + j) * out_pitch, x, width);
  }
}
