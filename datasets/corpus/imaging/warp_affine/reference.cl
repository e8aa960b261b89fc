int channel(__global const uint* src, int x, int y, int c, int sw, int sh) {
  if (x < 0 || x >= sw || y < 0 || y >= sh) return 0;
  return (src[y * sw + x] >> (8 * c)) & 255;
}

__kernel void warp_reference(__global uint* dst, __global const uint* src, int dw, int dh, int sw,
                             int sh, int m00, int m01, int m02, int m10, int m11, int m12) {
  int at = get_global_id(0);
  if (at >= dw * dh) return;
  int u = m00 * (at % dw) + m01 * (at / dw) + m02, v = m10 * (at % dw) + m11 * (at / dw) + m12;
  int x = u >> 16, y = v >> 16, fx = (u >> 8) & 255, fy = (v >> 8) & 255;
  uint pixel = 0;
  for (int c = 0; c < 4; c++) {
    int row[2];
    for (int j = 0; j < 2; j++)
      row[j] = (channel(src, x, y + j, c, sw, sh) * (256 - fx) +
                channel(src, x + 1, y + j, c, sw, sh) * fx) / 256;
    pixel |= (uint)((row[0] * (256 - fy) + row[1] * fy) / 256) << (8 * c);
  }
  dst[at] = pixel;
}
