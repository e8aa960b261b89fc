// A group for each block, and a work-item for each horizontal offset.
__kernel void match_reference(__global uint* best, __global const uchar* frame,
                              __global const uchar* previous, int blocks_x, int search) {
  __local uint keys[32];
  int dx = get_local_id(0), x = 16 * get_group_id(0), y = 16 * get_group_id(1), w = 16 * blocks_x;
  uint key = UINT_MAX;
  for (int dy = 0; dy < search; dy++) {
    uint sad = 0;
    for (int r = y; r < y + 16; r++)
      for (int c = x; c < x + 16; c++)
        sad += abs(frame[r * w + c] - previous[(r + dy) * (w + search) + c + dx]);
    key = min(key, sad * 1024 + dy * search + dx);
  }
  keys[dx] = key;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (dx != 0) return;
  for (int k = 1; k < search; k++) key = min(key, keys[k]);
  best[y / 16 * blocks_x + x / 16] = key;
}
