__kernel void rows_reference(__global float* dst, __global const float* src,
                             __global const float* weights, int width, int height) {
  int at = get_global_id(0);
  if (at >= width * height) return;
  int x = at % width, y = at / width;
  float sum = 0;
  for (int d = -8; d <= 8; d++)
    sum += weights[d + 8] * src[y * width + clamp(x + d, 0, width - 1)];
  dst[at] = sum;
}

__kernel void columns_reference(__global float* dst, __global const float* src,
                                __global const float* weights, int width, int height) {
  int at = get_global_id(0);
  if (at >= width * height) return;
  int x = at % width, y = at / width;
  float sum = 0;
  for (int d = -8; d <= 8; d++)
    sum += weights[d + 8] * src[clamp(y + d, 0, height - 1) * width + x];
  dst[at] = sum;
}
