// A group transforms CHUNK values, which are one or more whole signals. The stages commute, so
// they may run from the low bits up or from the high bits down.
#if PAD_EVERY
#define IDX(i) ((i) + (i) / PAD_EVERY)
#else
#define IDX(i) (i)
#endif

#if IO_WIDTH == 4
typedef float4 io_t;
#elif IO_WIDTH == 2
typedef float2 io_t;
#else
typedef float io_t;
#endif
typedef union { io_t whole; float part[IO_WIDTH]; } packet;

// Defines a pass that does the stages of `bits` index bits, from bit `low` up, in registers.
#define DEFINE_PASS(name, bits)                                                 \
  void name(__local float* data, uint size, uint low) {                         \
    for (uint j = get_local_id(0); j < size >> bits; j += THREADS) {            \
      const uint base = (j >> low << (low + bits)) | (j & ((1u << low) - 1));   \
      float v[1 << bits];                                                       \
      _Pragma("unroll")                                                         \
      for (uint k = 0; k < 1 << bits; k++) v[k] = data[IDX(base + (k << low))]; \
      _Pragma("unroll")                                                         \
      for (uint s = 0; s < bits; s++) {                                         \
        _Pragma("unroll")                                                       \
        for (uint k = 0; k < 1 << bits; k++)                                    \
          if (!(k >> s & 1)) {                                                  \
            const float a = v[k], b = v[k | 1 << s];                            \
            v[k] = a + b;                                                       \
            v[k | 1 << s] = a - b;                                              \
          }                                                                     \
      }                                                                         \
      _Pragma("unroll")                                                         \
      for (uint k = 0; k < 1 << bits; k++) data[IDX(base + (k << low))] = v[k]; \
    }                                                                           \
  }

DEFINE_PASS(wide_pass, LOG_RADIX)
DEFINE_PASS(pair_pass, 1)

__kernel void fwht(__global io_t* spectra, __global const io_t* signals, int log_n, int total) {
  __local float data[IDX(CHUNK)];
  const uint start = get_group_id(0) * CHUNK;
  const uint size = min((uint)CHUNK, total - start);
  packet p;

  for (uint i = get_local_id(0) * IO_WIDTH; i < size; i += THREADS * IO_WIDTH) {
    p.whole = signals[(start + i) / IO_WIDTH];
    for (uint k = 0; k < IO_WIDTH; k++) data[IDX(i + k)] = p.part[k];
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  int done = 0;
  for (; done + LOG_RADIX <= log_n; done += LOG_RADIX) {
    wide_pass(data, size, HIGH_FIRST ? log_n - LOG_RADIX - done : done);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (; done < log_n; done++) {
    pair_pass(data, size, HIGH_FIRST ? log_n - 1 - done : done);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (uint i = get_local_id(0) * IO_WIDTH; i < size; i += THREADS * IO_WIDTH) {
    for (uint k = 0; k < IO_WIDTH; k++) p.part[k] = data[IDX(i + k)];
    spectra[(start + i) / IO_WIDTH] = p.whole;
  }
}
