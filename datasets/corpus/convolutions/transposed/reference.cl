__kernel void reference(__global float* out, __global const float* image,
                        __global const float* weights, int n, int c, int k, int h, int w) {
  const int i = get_global_id(0);
  if (i >= n * k * 4 * h * w) return;
  const int ox = i % (2 * w), oy = i / (2 * w) % (2 * h);
  const int f = i / (4 * h * w) % k, sample = i / (4 * h * w * k);
  float sum = 0.0f;
  for (int tap = 0; tap < 16; tap++) {
    const int y2 = oy + 1 - tap / 4, x2 = ox + 1 - tap % 4;
    if (y2 < 0 || x2 < 0 || y2 % 2 || x2 % 2 || y2 >= 2 * h || x2 >= 2 * w) continue;
    for (int ch = 0; ch < c; ch++)
      sum += image[((sample * c + ch) * h + y2 / 2) * w + x2 / 2] *
             weights[(ch * k + f) * 16 + tap];
  }
  out[i] = sum;
}
