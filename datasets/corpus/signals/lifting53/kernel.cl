// A team lifts one trace in place in local memory. The stride doubles with each level, so the
// layout decides the bank conflicts: natural order (0), padded (1), or sorted by band (2).
#if WORD_BYTES == 2
typedef short word_t;
#else
typedef int word_t;
#endif

#define GLUE_(a, b) a##b
#define GLUE(a, b) GLUE_(a, b)

static int place(int i, int samples) {
#if LAYOUT == 0
  return i;
#elif LAYOUT == 1
  return i + i / 32 * (4 / WORD_BYTES);
#else
  if (i % (1 << LEVELS) == 0) return i >> LEVELS;
  const int level = 32 - clz(i & -i);
  return (samples >> level) + (i >> level);
#endif
}

__kernel void wavelet53(__global short* bands, __global const short* traces, int count,
                        int samples, int pitch, __local int* store) {
  const int me = get_local_id(0), trace = get_global_id(1);
  // A team without a trace has nothing to do, but must still meet the barriers.
  const int n = trace < count ? samples : 0;
  __local word_t* line = (__local word_t*)store + get_local_id(1) * pitch;
#define AT(i) line[place(i, samples)]

  for (int i = me * LOAD_WIDTH; i < n; i += TEAM * LOAD_WIDTH) {
    short v[LOAD_WIDTH];
#if LOAD_WIDTH == 1
    v[0] = traces[trace * samples + i];
#else
    typedef GLUE(short, LOAD_WIDTH) pack_t;
    GLUE(vstore, LOAD_WIDTH)(*(__global const pack_t*)(traces + trace * samples + i), 0, v);
#endif
#pragma unroll
    for (int k = 0; k < LOAD_WIDTH; k++) AT(i + k) = v[k];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll UNROLL_LEVELS
  for (int level = 0; level < LEVELS; level++) {
    const int s = 1 << level;
    // Predict the odd samples and then update the even ones, mirroring at the ends.
    for (int i = (2 * me + 1) * s; i < n; i += 2 * TEAM * s)
      AT(i) -= (AT(i - s) + AT(i + s < n ? i + s : i - s)) >> 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 2 * me * s; i < n; i += 2 * TEAM * s)
      AT(i) += (AT(i > 0 ? i - s : s) + AT(i + s) + 2) >> 2;
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#if LAYOUT == 2
  for (int k = me; k < n; k += TEAM) bands[trace * samples + k] = line[k];
#else
  for (int k = me; k < n >> LEVELS; k += TEAM) bands[trace * samples + k] = AT(k << LEVELS);
#pragma unroll UNROLL_LEVELS
  for (int level = 0; level < LEVELS; level++) {
    const int size = n >> (level + 1);
    for (int k = me; k < size; k += TEAM)
      bands[trace * samples + size + k] = AT((2 * k + 1) << level);
  }
#endif
}
