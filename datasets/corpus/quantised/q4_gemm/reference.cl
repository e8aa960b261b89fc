kernel void reference(global float *y, global const float *x, global const uint *qweight,
                      global const float *scales, global const uchar *zeros, int m, int n, int k) {
  const int i = get_global_id(0), row = i / n, col = i % n;
  if (row >= m) return;
  float sum = 0.0f;
  for (int d = 0; d < k; d++) {
    const int level = (qweight[d / 8 * n + col] >> (d % 8 * 4)) & 15;
    const int g = d / QUANT_GROUP * n + col;
    sum += x[row * k + d] * scales[g] * (level - zeros[g]);
  }
  y[i] = sum;
}
