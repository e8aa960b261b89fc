__kernel void bilateral_reference(__global float* dst, __global const uchar* src,
                                  __global const float* range_lut, __global const float* space_lut,
                                  float range_scale, float space_scale, int cols, int lines) {
  int at = get_global_id(0);
  if (at >= cols * lines) return;
  int x = at % cols, y = at / cols;
  float sum = 0, norm = 0;
  for (int dy = -5; dy <= 5; dy++)
    for (int dx = -5; dx <= 5; dx++) {
      float v = src[clamp(y + dy, 0, lines - 1) * cols + clamp(x + dx, 0, cols - 1)];
      float d = v - src[at];
      float weight = exp(range_scale * d * d + space_scale * (dx * dx + dy * dy));
      sum += weight * v;
      norm += weight;
    }
  dst[at] = sum / norm;
}
