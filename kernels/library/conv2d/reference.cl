__kernel void conv2d_reference(__global const real* in, __global const real* filter,
                               __global real* out, int width, int height, int in_pitch,
                               int out_pitch) {
  const int x = get_global_id(0) % width;
  const int y = get_global_id(0) / width;
  if (y >= height) return;
  wide sum = 0;
  for (int j = 0; j < FILTER_HEIGHT; ++j) {
    for (int i = 0; i < FILTER_WIDTH; ++i) {
      sum += (wide)filter[j * FILTER_WIDTH + i] * in[(y + j) * in_pitch + x + i];
    }
  }
  out[y * out_pitch + x] = sum;
}
