// staging 0 reads the image directly, 1 copies a tile to local memory, and 2 also puts the tile's
// even columns before its odd ones, which turns the stride of 2 into a stride of 1.
#define TILE_COLS (2 * block_w * cols_each + 1)
#define TILE_ROWS (2 * block_h * rows_each + 1)
#define PITCH (TILE_COLS + 1)

int slot(int row, int col) {
  return row * PITCH + (staging == 2 ? (col >> 1) + (col & 1) * (PITCH / 2) : col);
}

// The maximum of three neighbours, of which the first is in tile column col.
#if staging
#define MAX3(row, col) \
  fmax(fmax(mine[slot(row, col)], mine[slot(row, (col) + 1)]), mine[slot(row, (col) + 2)])
#else
#define AT(row, col) src[clamp(top + (row), 0, h - 1) * w + clamp(left + (col), 0, w - 1)]
#define MAX3(row, col) fmax(fmax(AT(row, col), AT(row, (col) + 1)), AT(row, (col) + 2))
#endif

__kernel void max_pool(__global float *pooled, __global const float *image, int planes, int h,
                       int w) {
  const int oh = (h + 1) / 2, ow = (w + 1) / 2;
  const int lx = get_local_id(0), ly = get_local_id(1), plane = get_global_id(2);
  const int ox0 = get_group_id(0) * block_w * cols_each;
  const int oy0 = get_group_id(1) * block_h * rows_each;
  const int left = 2 * ox0 - 1, top = 2 * oy0 - 1;
  __global const float *src = image + min(plane, planes - 1) * h * w;

#if staging
  __local float tiles[block_planes][TILE_ROWS * PITCH];
  __local float *mine = tiles[get_local_id(2)];
  // Repeating the border leaves every maximum as it is.
  for (int row = ly; row < TILE_ROWS && top + row <= h; row += block_h)
    for (int col = lx; col < TILE_COLS && left + col <= w; col += block_w)
      mine[slot(row, col)] = src[clamp(top + row, 0, h - 1) * w + clamp(left + col, 0, w - 1)];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  const int first_row = ly * rows_each;
  if (plane >= planes || oy0 + first_row >= oh) return;

  for (int i = 0; i < cols_each; i++) {
    const int ox = lx + i * block_w;
    if (ox0 + ox >= ow) break;
    float above = MAX3(2 * first_row, 2 * ox);
#pragma unroll
    for (int j = 0; j < rows_each; j++) {
      const int oy = first_row + j;
      if (oy0 + oy < oh) {
        const float middle = MAX3(2 * oy + 1, 2 * ox), below = MAX3(2 * oy + 2, 2 * ox);
        pooled[(plane * oh + oy0 + oy) * ow + ox0 + ox] = fmax(above, fmax(middle, below));
        above = below;
      }
    }
  }
}
