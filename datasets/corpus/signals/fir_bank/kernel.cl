// y[f][i] = sum over t of h[f][t] * x[i + t]: the taps are stored reversed, and x starts with the
// history. A work-item makes OUTS samples of BANK filters, CHUNK taps at a time.
#define SPAN (WG * OUTS + CHUNK - 1)
#if ADJACENT
#define SAMPLE(o) (lid * OUTS + (o))
#else
#define SAMPLE(o) (lid + (o) * WG)
#endif

__kernel __attribute__((reqd_work_group_size(WG, 1, 1)))
void fir_bank(__global float* restrict y, __global const float* restrict x,
              __global const float* restrict h, int n, int filters, int taps) {
  __local float xs[SPAN];
#if STAGE_TAPS
  __local float hs[CHUNK][BANK];
#endif
  const int lid = get_local_id(0);
  const int base = get_group_id(0) * WG * OUTS, f0 = get_group_id(1) * BANK;
  float acc[BANK][OUTS] = {{0.0f}};

  for (int t0 = 0; t0 < taps; t0 += CHUNK) {
    const int len = min(CHUNK, taps - t0);
    for (int i = lid; i < SPAN; i += WG)
      xs[i] = base + t0 + i < n + taps - 1 ? x[base + t0 + i] : 0.0f;
#if STAGE_TAPS
    for (int b = 0; b < BANK; b++)
      for (int t = lid; t < len; t += WG) hs[t][b] = h[min(f0 + b, filters - 1) * taps + t0 + t];
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

    if (base + SAMPLE(0) < n) {
#pragma unroll UNROLL
      for (int t = 0; t < len; t++) {
#pragma unroll
        for (int b = 0; b < BANK; b++) {
#if STAGE_TAPS
          const float c = hs[t][b];
#else
          const float c = h[min(f0 + b, filters - 1) * taps + t0 + t];
#endif
#pragma unroll
          for (int o = 0; o < OUTS; o++) acc[b][o] += c * xs[SAMPLE(o) + t];
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int b = 0; b < BANK; b++)
#pragma unroll
    for (int o = 0; o < OUTS; o++)
      if (f0 + b < filters && base + SAMPLE(o) < n) y[(f0 + b) * n + base + SAMPLE(o)] = acc[b][o];
}
