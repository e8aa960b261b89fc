// A work-item for each trace. Each level leaves its smooth half at the front of `work`.
__kernel void wavelet_reference(__global short* bands, __global const short* traces,
                                __global short* work, int count, int samples) {
  int trace = get_global_id(0);
  if (trace >= count) return;
  __global short* x = work + trace * samples;
  __global short* out = bands + trace * samples;
  for (int i = 0; i < samples; i++) x[i] = traces[trace * samples + i];
  int n = samples;
  for (int level = 0; level < 5; level++) {
    n /= 2;
    __global short* d = out + n;
    for (int k = 0; k < n; k++) d[k] = x[2 * k + 1] - ((x[2 * k] + x[2 * min(k + 1, n - 1)]) >> 1);
    for (int k = 0; k < n; k++) x[k] = x[2 * k] + ((d[max(k - 1, 0)] + d[k] + 2) >> 2);
  }
  for (int k = 0; k < n; k++) out[k] = x[k];
}
