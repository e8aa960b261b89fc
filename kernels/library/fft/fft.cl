// Stockham's algorithm. A team of TEAM work-items holds one transform in registers, and trades
// points through local memory between passes. The passes' radices are R0 to R7, of which the unused
// ones are 1. An inverse is a forward transform with the real and imaginary parts swapped.

// The butterflies of a work-item in one pass. Point r of butterfly j is j + r * N / radix.
#define EACH_BUTTERFLY(radix)                                                     \
  _Pragma("unroll") for (int b = 0; b < (N / (radix) + TEAM - 1) / TEAM; ++b)     \
    if (N / (radix) % TEAM == 0 || BUTTERFLY < N / (radix))
#define BUTTERFLY (member + b * TEAM)
#define EACH_POINT(radix) _Pragma("unroll") for (int r = 0; r < (radix); ++r)
#define SOURCE(radix) (BUTTERFLY + r * (N / (radix)))
// `done` is the product of the earlier radices.
#define TARGET(radix, done) \
  ((BUTTERFLY - BUTTERFLY % (done)) * (radix) + BUTTERFLY % (done) + r * (done))
#define RESULT(radix) v[b * (radix) + place_of(r, radix)]

#define PADDED(i) ((i) + PAD * ((i) / 16))
#define ORIENTED(value) (INVERSE ? (value).yx : (value))

#if PLANAR
typedef real slot;
#else
typedef real2 slot;
#endif

HELPER void twiddle(real2* v, int radix, uint step, uint length) {
  const real angle = step * (EXACT(-2.0) / length);
  real2 powers[16];
  powers[1] = (real2)(cospi(angle), sinpi(angle));
#pragma unroll
  for (int r = 1; r < 16; ++r) {
    if (r >= radix) continue;
    // By halves, so that errors grow with the logarithm.
    if (r > 1) powers[r] = times(powers[r / 2], powers[r - r / 2]);
    v[r] = times(v[r], powers[r]);
  }
}

#define PASS(radix, done)                                                          \
  EACH_BUTTERFLY(radix) {                                                          \
    if (done > 1) twiddle(v + b * radix, radix, BUTTERFLY % (done), radix * done); \
    transform(v + b * radix, radix);                                               \
  }

#define TRADE_PART(radix, done, next, part)                                                      \
  EACH_BUTTERFLY(radix) EACH_POINT(radix) mine[PADDED(TARGET(radix, done))] = RESULT(radix) part; \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
  EACH_BUTTERFLY(next) EACH_POINT(next) v[b * next + r] part = mine[PADDED(SOURCE(next))];        \
  if (PLANAR || radix * done * next < N) barrier(CLK_LOCAL_MEM_FENCE);

#if PLANAR
#define TRADE(radix, done, next) TRADE_PART(radix, done, next, .x) TRADE_PART(radix, done, next, .y)
#else
#define TRADE(radix, done, next) TRADE_PART(radix, done, next, )
#endif

#define NEXT_PASS(radix, done, next) TRADE(radix, done, next) PASS(next, (done * radix))

__kernel __attribute__((reqd_work_group_size(TEAM, TEAMS, 1)))
void fft(__global const real2* restrict x, __global real2* restrict y, int batch, int stride) {
  const uint member = get_local_id(0);
  const int which = get_group_id(0) * TEAMS + get_local_id(1);
  x += min(which, batch - 1) * stride;
  real2 v[HELD];
#pragma unroll
  for (int i = 0; i < HELD; ++i) v[i] = 0;
  EACH_BUTTERFLY(R0) EACH_POINT(R0) v[b * R0 + r] = ORIENTED(x[SOURCE(R0)]);
  PASS(R0, 1)
#if R1 > 1
  __local slot slots[TEAMS][PADDED(N)];
  __local slot* mine = slots[get_local_id(1)];
  NEXT_PASS(R0, 1, R1)
#endif
#if R2 > 1
  NEXT_PASS(R1, R0, R2)
#endif
#if R3 > 1
  NEXT_PASS(R2, (R0 * R1), R3)
#endif
#if R4 > 1
  NEXT_PASS(R3, (R0 * R1 * R2), R4)
#endif
#if R5 > 1
  NEXT_PASS(R4, (R0 * R1 * R2 * R3), R5)
#endif
#if R6 > 1
  NEXT_PASS(R5, (R0 * R1 * R2 * R3 * R4), R6)
#endif
#if R7 > 1
  NEXT_PASS(R6, (R0 * R1 * R2 * R3 * R4 * R5), R7)
#endif
  if (which >= batch) return;
  y += which * stride;
  EACH_BUTTERFLY(LAST) EACH_POINT(LAST) y[SOURCE(LAST)] = ORIENTED(RESULT(LAST));
}
