// One round of shortest paths among 1024 places: the product of a matrix with itself, in which
// min stands for the sum and + for the product.
#define N 1024

__kernel void paths(__global float* restrict shortest, __global const float* restrict lengths) {
  const int x = get_group_id(0) * block_size_x * tile_x + get_local_id(0);
  const int y = get_global_id(1) * tile_y;
  float least[tile_y][tile_x];
#pragma unroll
  for (int i = 0; i < tile_x * tile_y; ++i) least[i / tile_x][i % tile_x] = INFINITY;
#pragma unroll 1
  for (int first = 0; first < N; first += unroll_via) {
#pragma unroll
    for (int via = first; via < first + unroll_via; ++via) {
#pragma unroll
      for (int j = 0; j < tile_y; ++j) {
#pragma unroll
        for (int i = 0; i < tile_x; ++i) {
          const float there = lengths[(y + j) * N + via];
          least[j][i] = fmin(least[j][i], there + lengths[via * N + x + i * block_size_x]);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < tile_x * tile_y; ++i) {
    shortest[(y + i / tile_x) * N + x + i % tile_x * block_size_x] = least[i / tile_x][i % tile_x];
  }
}
