// A work-item computes WY rows of VW results, and takes the filter a row at a time. That loop stays
// in the instruction cache, and nearly all of it is arithmetic.
//
// It is written so that NVIDIA's compiler keeps the weights in the registers that a warp shares.
// Otherwise a third of the multiplications wait for a register bank. The compiler does that only to
// save registers, and it would see no need to if the kernel declared its work-group size.

#define ITEMS (TX * TY)
#define SPAN (VW + FILTER_WIDTH - 1)
#define QUADS(count) (((count) + 3) / 4)
// Each 32 work-items copy a row of the tile, in this many passes.
#define PASSES (PITCH_QUADS / 8)
#define ROW_QUADS (TX * VW / 4)

HELPER void store_quad(real4 value, __global real* row, int x, int width) {
  if (ALIGNED && x + 4 <= width) {
    *(__global real4*)(row + x) = value;
    return;
  }
  if (x < width) row[x] = value.x;
  if (x + 1 < width) row[x + 1] = value.y;
  if (x + 2 < width) row[x + 2] = value.z;
  if (x + 3 < width) row[x + 3] = value.w;
}

__kernel void conv2d(__global const real* restrict in, __constant real* filter,
                     __global real* restrict out, int width, int height, int in_pitch,
                     int out_pitch) {
  __local real4 tile[TILE_HEIGHT * PITCH_QUADS];
  __local real4 weights[FILTER_HEIGHT * QUADS(FILTER_WIDTH)];
  const int item = get_local_id(0);
  const int left = get_group_id(0) * TX * VW;
  const int top = get_group_id(1) * TY * WY;

  // With no branch between them, the loads are in flight together.
  const int lane = get_local_id(0) % 32;
  const int warp = get_local_id(0) / 32;
  __local real* to = (__local real*)(tile + warp * PITCH_QUADS) + lane;
#pragma unroll 4
  for (int row = 0; row < TILE_HEIGHT; row += ITEMS / 32) {
    const uint start = min(top + row + warp, height + FILTER_HEIGHT - 2) * in_pitch;
#pragma unroll
    for (int i = 0; i < PASSES; ++i) {
      const uint column = min(left + lane + i * 32, width + FILTER_WIDTH - 2);
      to[row * 4 * PITCH_QUADS + i * 32] = in[start + column];
    }
  }
#pragma unroll 1
  for (uint i = item; i < FILTER_HEIGHT * FILTER_WIDTH; i += ITEMS) {
    ((__local real*)(weights + i / FILTER_WIDTH * QUADS(FILTER_WIDTH)))[i % FILTER_WIDTH] = filter[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Eight neighbouring work-items lie one below the other, and the odd pitch parts their banks.
  const int item_x = get_local_id(0) / 8 % TX;
  const int item_y = get_local_id(0) / (8 * TX) * 8 + get_local_id(0) % 8;
  __local real4* own = tile + item_y * PITCH_QUADS + item_x * (VW / 4);
  real sums[WY][VW];
#pragma unroll
  for (int i = 0; i < WY * VW; ++i) sums[i / VW][i % VW] = 0;
#pragma unroll 1
  for (int row = 0; row < FILTER_HEIGHT; ++row) {
    union {
      real4 quad[QUADS(SPAN)];
      real at[SPAN];
    } taps, line;
#pragma unroll
    for (int i = 0; i < QUADS(FILTER_WIDTH); ++i) taps.quad[i] = weights[row * QUADS(FILTER_WIDTH) + i];
#pragma unroll
    for (int j = 0; j < WY; ++j) {
#pragma unroll
      for (int i = 0; i < QUADS(SPAN); ++i) line.quad[i] = own[(j * TY + row) * PITCH_QUADS + i];
#pragma unroll
      for (int x = 0; x < SPAN; ++x) {
#pragma unroll
        for (int i = 0; i < VW; ++i) {
          if (x >= i && x - i < FILTER_WIDTH) sums[j][i] += taps.at[x - i] * line.at[x];
        }
      }
    }
  }

  // The results go back through the tile, so that neighbouring work-items write side by side.
  barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
  for (int i = 0; i < WY * VW; i += 4) {
    const real* from = &sums[i / VW][i % VW];
    own[i / VW * TY * PITCH_QUADS + i % VW / 4] = (real4)(from[0], from[1], from[2], from[3]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int quad = get_local_id(0) % ROW_QUADS;
#pragma unroll
  for (int pass = 0; pass < WY * VW / 4; ++pass) {
    const int row = (get_local_id(0) + pass * ITEMS) / ROW_QUADS;
    if (top + row >= height) continue;
    store_quad(tile[row * PITCH_QUADS + quad], out + (top + row) * out_pitch, left + 4 * quad, width);
  }
}
