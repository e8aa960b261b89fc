// The range weight is computed (range_mode 0) or looked up in global (1), local (2) or
// constant (3) memory. Edges are clamped.
#if range_mode == 3
#define lut_space __constant
#else
#define lut_space __global const
#endif

#define tile_w (group_w + 2 * R)
#define tile_h (group_h * pixels + 2 * R)
#define fetch(x, y) src[clamp(y, 0, lines - 1) * cols + clamp(x, 0, cols - 1)]

__kernel void bilateral(__global float *dst, __global const uchar *src, lut_space float *range_lut,
                        __constant float *space_lut, float range_scale, float space_scale,
                        int cols, int lines) {
  int lx = get_local_id(0), ly = get_local_id(1);
  int x0 = get_group_id(0) * group_w, y0 = get_group_id(1) * group_h * pixels;

#if range_mode == 2
  __local float lut[256];
  for (int i = ly * group_w + lx; i < 256; i += group_w * group_h) lut[i] = range_lut[i];
#endif
#if use_tile
  __local uchar tile[tile_h * tile_w];
  for (int i = ly * group_w + lx; i < tile_h * tile_w; i += group_w * group_h)
    tile[i] = fetch(x0 + i % tile_w - R, y0 + i / tile_w - R);
#define pixel(i, j) tile[((j) + R) * tile_w + (i) + R]
#else
#define pixel(i, j) fetch(x0 + (i), y0 + (j))
#endif
#if use_tile || range_mode == 2
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  if (x0 + lx >= cols || y0 + ly >= lines) return;

  int centre[pixels];
  float sum[pixels], norm[pixels];
  for (int p = 0; p < pixels; p++) {
    centre[p] = pixel(lx, ly + p * group_h);
    sum[p] = norm[p] = 0.f;
  }

#pragma unroll 1
  for (int dy = -R; dy <= R; dy++) {
#pragma unroll unroll_dx
    for (int dx = -R; dx <= R; dx++) {
      float closeness = space_table ? space_lut[(dy + R) * (2 * R + 1) + dx + R]
                                    : exp(space_scale * (dx * dx + dy * dy));
#pragma unroll
      for (int p = 0; p < pixels; p++) {
        int v = pixel(lx + dx, ly + p * group_h + dy);
        int d = abs(v - centre[p]);
#if range_mode == 0
        float weight = closeness * native_exp(range_scale * (d * d));
#elif range_mode == 2
        float weight = closeness * lut[d];
#else
        float weight = closeness * range_lut[d];
#endif
        sum[p] += weight * v;
        norm[p] += weight;
      }
    }
  }

  for (int p = 0; p < pixels; p++) {
    int y = y0 + ly + p * group_h;
    if (y < lines) dst[y * cols + x0 + lx] = sum[p] / norm[p];
  }
}
