// THREADS work-items sort one segment. Between two barriers, a work-item takes 2^FUSE keys into
// registers and runs FUSE steps of the network on them.
#if PAD_EVERY
#define AT(i) ((i) + (i) / PAD_EVERY)
#else
#define AT(i) (i)
#endif

// Defines the function that runs N steps, the last with partners 2^low apart.
#define DEFINE_STEPS(N)                                                      \
  static void steps##N(__local uint* s, uint lane, uint low, uint stage) {   \
    for (uint t = lane; t < (SLOTS >> N); t += THREADS) {                    \
      const uint base = (t >> low << (low + N)) | (t & ((1u << low) - 1));   \
      const bool down = (base >> stage) & 1;                                 \
      uint v[1 << N];                                                        \
      _Pragma("unroll") for (uint e = 0; e < (1 << N); e++)                  \
        v[e] = s[AT(base + (e << low))];                                     \
      _Pragma("unroll") for (int bit = N - 1; bit >= 0; bit--)               \
        _Pragma("unroll") for (uint e = 0; e < (1 << N); e++)                \
          if (!(e >> bit & 1)) order(&v[e], &v[e | 1 << bit], down);         \
      _Pragma("unroll") for (uint e = 0; e < (1 << N); e++)                  \
        s[AT(base + (e << low))] = v[e];                                     \
    }                                                                        \
  }

static void order(uint* a, uint* b, bool down) {
  const uint lo = min(*a, *b), hi = max(*a, *b);
  *a = down ? hi : lo;
  *b = down ? lo : hi;
}

DEFINE_STEPS(1)
DEFINE_STEPS(2)
DEFINE_STEPS(3)

__kernel void bitonic_segments(__global uint* sorted, __global const uint* keys, int segments,
                               int length) {
  __local uint buffer[SEGMENTS][AT(SLOTS)];
  __local uint* s = buffer[get_local_id(1)];
  const uint lane = get_local_id(0);
  const int segment = get_global_id(1);
  const bool active = segment < segments;

  for (uint k = 0; k < SLOTS / THREADS; k++) {
    const uint i = BLOCKED_IO ? lane * (SLOTS / THREADS) + k : k * THREADS + lane;
    s[AT(i)] = active && i < length ? keys[segment * length + i] : UINT_MAX;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#if UNROLL_STAGES
#pragma unroll
#else
#pragma unroll 1
#endif
  for (int stage = 1; stage <= LOG_SLOTS; stage++) {
#if UNROLL_STAGES
#pragma unroll
#endif
    for (int left = stage; left > 0; left -= FUSE) {
      if (active) {
        if (FUSE >= 3 && left >= 3) steps3(s, lane, left - 3, stage);
        else if (FUSE >= 2 && left >= 2) steps2(s, lane, left - 2, stage);
        else steps1(s, lane, left - 1, stage);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }

  for (uint k = 0; k < SLOTS / THREADS; k++) {
    const uint i = BLOCKED_IO ? lane * (SLOTS / THREADS) + k : k * THREADS + lane;
    if (active && i < length) sorted[segment * length + i] = s[AT(i)];
  }
}
