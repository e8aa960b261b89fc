__kernel void sweep(__global float* dst, __global const float* src, __global const float* rhs,
                    int w, int h) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= w || y >= h) return;
  int at = y * w + x;
  float sum = rhs[at];
  if (x > 0) sum += src[at - 1];
  if (x < w - 1) sum += src[at + 1];
  if (y > 0) sum += src[at - w];
  if (y < h - 1) sum += src[at + w];
  dst[at] = 0.25f * sum;
}
