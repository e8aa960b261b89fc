// dist[i][j] = |x[i] - y[j]|^2, summed from differences, which cannot cancel.

#if vec_len == 4
typedef float4 coords;
float add_squares(float s, coords d) { return s + d.x * d.x + d.y * d.y + d.z * d.z + d.w * d.w; }
#elif vec_len == 2
typedef float2 coords;
float add_squares(float s, coords d) { return s + d.x * d.x + d.y * d.y; }
#else
typedef float coords;
float add_squares(float s, coords d) { return s + d * d; }
#endif

__kernel void pairwise_sqdist(__global const coords *x, __global const coords *y,
                              __global float *dist, int nx, int ny, int dim
#if slab > 0
                              , __local coords *xs, __local coords *ys
#endif
) {
  const int lx = get_local_id(0), ly = get_local_id(1);
  const int i0 = get_group_id(1) * block_y * pts_x;
  const int j0 = get_group_id(0) * block_x * pts_y;
  const int len = dim / vec_len;
  float total[pts_x][pts_y] = {{0}};
  coords other[pts_y];

#if slab > 0
  const int width = slab / vec_len, pitch = width + row_pad;
  for (int start = 0; start < len; start += width) {
    const int count = min(width, len - start);
    // Points past the end repeat the last one.
    for (int t = ly * block_x + lx; t < block_y * pts_x * width; t += block_x * block_y) {
      const int p = t / width, d = t % width;
      if (d < count) xs[p * pitch + d] = x[min(i0 + p, nx - 1) * len + start + d];
    }
    for (int t = ly * block_x + lx; t < block_x * pts_y * width; t += block_x * block_y) {
      const int p = t / width, d = t % width;
      if (d < count) ys[p * pitch + d] = y[min(j0 + p, ny - 1) * len + start + d];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int d = 0; d < count; d++) {
      for (int v = 0; v < pts_y; v++) other[v] = ys[(lx + v * block_x) * pitch + d];
      for (int u = 0; u < pts_x; u++) {
        const coords mine = xs[(ly * pts_x + u) * pitch + d];
        for (int v = 0; v < pts_y; v++) total[u][v] = add_squares(total[u][v], mine - other[v]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
#else
  for (int d = 0; d < len; d++) {
    for (int v = 0; v < pts_y; v++) other[v] = y[min(j0 + lx + v * block_x, ny - 1) * len + d];
    for (int u = 0; u < pts_x; u++) {
      const coords mine = x[min(i0 + ly * pts_x + u, nx - 1) * len + d];
      for (int v = 0; v < pts_y; v++) total[u][v] = add_squares(total[u][v], mine - other[v]);
    }
  }
#endif

  for (int u = 0; u < pts_x; u++) {
    for (int v = 0; v < pts_y; v++) {
      const int i = i0 + ly * pts_x + u, j = j0 + lx + v * block_x;
      if (i < nx && j < ny) dist[i * ny + j] = total[u][v];
    }
  }
}
