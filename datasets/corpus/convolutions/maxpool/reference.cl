__kernel void reference(__global float *pooled, __global const float *image, int planes, int h,
                        int w) {
  const int oh = (h + 1) / 2, ow = (w + 1) / 2, i = get_global_id(0);
  if (i >= planes * oh * ow) return;
  const int cx = i % ow * 2, cy = i / ow % oh * 2, plane = i / (ow * oh);
  float best = -INFINITY;
  for (int y = max(cy - 1, 0); y <= min(cy + 1, h - 1); y++)
    for (int x = max(cx - 1, 0); x <= min(cx + 1, w - 1); x++)
      best = fmax(best, image[(plane * h + y) * w + x]);
  pooled[i] = best;
}
