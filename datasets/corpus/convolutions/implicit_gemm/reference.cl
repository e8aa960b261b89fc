__kernel void reference(__global float* out, __global const float* image,
                        __global const float* filter, int pixels, int h, int w, int c, int k,
                        int oh, int ow, int span, int stride) {
  const int i = get_global_id(0);
  if (i >= pixels * k) return;
  const int f = i % k, ox = i / k % ow, oy = i / (k * ow) % oh, sample = i / (k * ow * oh);
  float sum = 0.0f;
  for (int r = 0; r < span; r++)
    for (int s = 0; s < span; s++) {
      const int y = oy * stride + r - span / 2, x = ox * stride + s - span / 2;
      if (y < 0 || y >= h || x < 0 || x >= w) continue;
      for (int ch = 0; ch < c; ch++)
        sum += image[((sample * h + y) * w + x) * c + ch] *
               filter[((r * span + s) * c + ch) * k + f];
    }
  out[i] = sum;
}
