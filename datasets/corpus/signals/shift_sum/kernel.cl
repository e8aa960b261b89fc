// A group makes a run of samples for TRIALS trials. Its C_THREADS rows share out the channels and
// add their sums together at the end.
#define RUN (T_THREADS * T_ITEMS)
#define BAND 128  // channels whose delays are cached at once
#define EACH(i, n) _Pragma("unroll") for (int i = 0; i < (n); i++)

__kernel void shift_sum(__global uint* sums, __global const ushort* power,
                        __global const int* delays, int samples, int trials, int channels,
                        int pitch) {
  const int tx = get_local_id(0), row = get_local_id(1), group = get_group_id(0);
#if TRIAL_FIRST
  const int trial_groups = (trials + TRIALS - 1) / TRIALS;
  const int trial0 = group % trial_groups * TRIALS, t0 = group / trial_groups * RUN + tx;
#else
  const int runs = (samples + RUN - 1) / RUN;
  const int trial0 = group / runs * TRIALS, t0 = group % runs * RUN + tx;
#endif
#define DELAY(d, c) delays[min(trial0 + (d), trials - 1) * channels + (c)]
#if CACHE_DELAYS
  __local int cached[TRIALS][BAND];
#endif

  uint acc[TRIALS][T_ITEMS] = {{0}};
  for (int c0 = 0; c0 < channels; c0 += BAND) {
    const int width = min(BAND, channels - c0);
#if CACHE_DELAYS
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int c = row * T_THREADS + tx; c < width; c += T_THREADS * C_THREADS) {
      EACH(d, TRIALS) cached[d][c] = DELAY(d, c0 + c);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (t0 < samples) {
#pragma unroll C_UNROLL
      for (int c = row; c < width; c += C_THREADS) {
        __global const ushort* series = power + (c0 + c) * pitch + t0;
        EACH(d, TRIALS) {
#if CACHE_DELAYS
          const int shift = cached[d][c];
#else
          const int shift = DELAY(d, c0 + c);
#endif
          EACH(k, T_ITEMS) {
            if (t0 + k * T_THREADS < samples) acc[d][k] += series[shift + k * T_THREADS];
          }
        }
      }
    }
  }

#if C_THREADS > 1
  __local uint others[C_THREADS - 1][TRIALS][RUN];
  if (row > 0) {
    EACH(d, TRIALS) EACH(k, T_ITEMS) others[row - 1][d][k * T_THREADS + tx] = acc[d][k];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (row > 0) return;
  for (int r = 0; r < C_THREADS - 1; r++) {
    EACH(d, TRIALS) EACH(k, T_ITEMS) acc[d][k] += others[r][d][k * T_THREADS + tx];
  }
#endif
  EACH(d, TRIALS) EACH(k, T_ITEMS) {
    const int t = t0 + k * T_THREADS;
    if (trial0 + d < trials && t < samples) sums[(trial0 + d) * samples + t] = acc[d][k];
  }
}
