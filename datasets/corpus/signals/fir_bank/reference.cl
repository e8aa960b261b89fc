__kernel void fir_reference(__global float* y, __global const float* x, __global const float* h,
                            int n, int filters, int taps) {
  int i = get_global_id(0), f = get_global_id(1);
  if (i >= n) return;
  float sum = 0;
  for (int t = 0; t < taps; t++) sum += h[f * taps + t] * x[i + t];
  y[f * n + i] = sum;
}
