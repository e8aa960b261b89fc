// Overlapped temporal blocking: a group loads its tile with a halo of DEPTH cells, and each sweep
// shrinks the valid region by one. Values outside the grid are zero.
#define SW (TILE_W + 2 * DEPTH)
#define SH (TILE_H + 2 * DEPTH)

// Visits the staged cells that lie at least m cells from the rim.
#if FLAT
#define FOR_CELLS(m)                                                              \
  for (int c = ly * BX + lx; c < (SW - 2 * (m)) * (SH - 2 * (m)); c += BX * BY) { \
    const int j = (m) + c / (SW - 2 * (m)), i = (m) + c % (SW - 2 * (m));
#else
#define FOR_CELLS(m)                                                              \
  for (int j = (m) + ly; j < SH - (m); j += BY)                                   \
    for (int i = (m) + lx; i < SW - (m); i += BX) {
#endif
#define END_CELLS }
#define INSIDE(x, y) ((x) >= 0 && (x) < w && (y) >= 0 && (y) < h)

__kernel __attribute__((reqd_work_group_size(BX, BY, 1)))
void jacobi(__global float* restrict dst, __global const float* restrict src,
            __global const float* restrict rhs, const int w, const int h) {
  __local float u[DEPTH > 1 ? 2 : 1][SH][SW];
#if KEEP_RHS
  __local float f[SH][SW];
#endif
  const int lx = get_local_id(0), ly = get_local_id(1);
  const int x0 = (int)get_group_id(0) * TILE_W - DEPTH;
  const int y0 = (int)get_group_id(1) * TILE_H - DEPTH;

  FOR_CELLS(0)
    const int x = x0 + i, y = y0 + j;
    u[0][j][i] = INSIDE(x, y) ? src[y * w + x] : 0.0f;
#if KEEP_RHS
    f[j][i] = INSIDE(x, y) ? rhs[y * w + x] : 0.0f;
#endif
  END_CELLS

#pragma unroll
  for (int t = 1; t <= DEPTH; t++) {
    const int old = (t - 1) & 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_CELLS(t)
      const int x = x0 + i, y = y0 + j;
      float v = 0.0f;
      if (INSIDE(x, y)) {
#if KEEP_RHS
        v = f[j][i];
#else
        v = rhs[y * w + x];
#endif
        v += u[old][j][i - 1] + u[old][j][i + 1] + u[old][j - 1][i] + u[old][j + 1][i];
        v *= 0.25f;
        if (t == DEPTH) dst[y * w + x] = v;
      }
      if (t < DEPTH) u[old ^ 1][j][i] = v;
    END_CELLS
  }
}
