// One step of heat flow in a cube of side 256, whose faces stay as they are.
#define SIDE 256
#define AT(x, y, z) (((z) * SIDE + (y)) * SIDE + (x))

__kernel void heat(__global float* restrict next, __global const float* restrict now) {
  const int first_z = get_global_id(2) * tile_z;
#pragma unroll
  for (int j = 0; j < tile_y; ++j) {
#pragma unroll
    for (int i = 0; i < tile_x; ++i) {
      const int x = strided ? (get_group_id(0) * tile_x + i) * block_size_x + get_local_id(0)
                            : get_global_id(0) * tile_x + i;
      const int y = get_global_id(1) * tile_y + j;
      if (x < 1 || x >= SIDE - 1 || y < 1 || y >= SIDE - 1) continue;
      for (int z = max(first_z, 1); z < min(first_z + tile_z, SIDE - 1); ++z) {
        const float around = now[AT(x - 1, y, z)] + now[AT(x + 1, y, z)] + now[AT(x, y - 1, z)] +
                             now[AT(x, y + 1, z)] + now[AT(x, y, z - 1)] + now[AT(x, y, z + 1)];
        next[AT(x, y, z)] = 0.4f * now[AT(x, y, z)] + 0.1f * around;
      }
    }
  }
}
