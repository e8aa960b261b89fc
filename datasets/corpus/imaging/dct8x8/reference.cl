__kernel void dct_reference(__global short* coeffs, __global const uchar* luma,
                            __global const float* basis, int across, int count) {
  int at = get_global_id(0), block = at / 64, v = at / 8 % 8, u = at % 8;
  int x0 = block % across * 8, y0 = block / across * 8;
  float sum = 0;
  for (int y = 0; y < 8; y++)
    for (int x = 0; x < 8; x++)
      sum += basis[8 * v + y] * basis[8 * u + x] * (luma[(y0 + y) * across * 8 + x0 + x] - 128);
  coeffs[at] = convert_short_rte(sum);
}
