// A strip is VW consecutive elements. ALIGNED says that strips start at multiples of VW.

typedef VECTOR(VW) strip;
typedef union {
  strip whole;
  real lane[VW];
} strip_lanes;

#if VW == 1 || ALIGNED
#define LOAD_STRIP(from) (*(__global const strip*)(from))
#define STORE_STRIP(value, to) (*(__global strip*)(to) = (value))
#else
#define LOAD_STRIP(from) PASTE(vload, VW)(0, from)
#define STORE_STRIP(value, to) PASTE(vstore, VW)(value, 0, to)
#endif

// The strip at x + at, with `filler` in place of the elements from x + end on.
HELPER strip load_clipped(__global const real* x, int at, int end, real filler) {
  if (at + VW <= end) return LOAD_STRIP(x + at);
  strip_lanes lanes;
#pragma unroll
  for (int i = 0; i < VW; ++i) lanes.lane[i] = at + i < end ? x[at + i] : filler;
  return lanes.whole;
}

HELPER void store_clipped(strip value, __global real* x, int at, int end) {
  if (at + VW <= end) {
    STORE_STRIP(value, x + at);
    return;
  }
  strip_lanes lanes;
  lanes.whole = value;
#pragma unroll
  for (int i = 0; i < VW; ++i) {
    if (at + i < end) x[at + i] = lanes.lane[i];
  }
}
