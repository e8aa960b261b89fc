__kernel void reference(__global float* out, __global const float* image,
                        __global const float* weights, __global const float* bias,
                        int n, int c, int k, int h, int w) {
  const int i = get_global_id(0);
  if (i >= n * k * h * w) return;
  const int x = i % w, y = i / w % h, f = i / (w * h) % k, sample = i / (w * h * k);
  float sum = bias[f];
  for (int ch = 0; ch < c; ch++)
    for (int t = 0; t < 9; t++) {
      const int sy = y + t / 3 - 1, sx = x + t % 3 - 1;
      if (sy >= 0 && sy < h && sx >= 0 && sx < w)
        sum += weights[(f * c + ch) * 9 + t] * image[((sample * c + ch) * h + sy) * w + sx];
    }
  out[i] = fmax(sum, 0.0f);
}
