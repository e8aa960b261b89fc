// Fills and searches large buffers. One build serves every type: a component is `size` bytes of a
// `kind`, and is handled as its bits. buffer_kernels.h defines GROUP, BLOCK and HAS_DOUBLE.

// As Kind in buffer_kernels.h.
#define KIND_UNSIGNED 0
#define KIND_SIGNED 1
#define KIND_IEEE 2
#define KIND_BFLOAT 3
// As Role in components.h.
#define ROLE_COMPARED 0
#define ROLE_IGNORED 1
#define ROLE_PADDING 2

// A group takes one block of components.
#define FOR_EACH_IN_BLOCK(i, count)                                \
  for (ulong i = (ulong)get_group_id(0) * BLOCK + get_local_id(0); \
       i < count && i < ((ulong)get_group_id(0) + 1) * BLOCK; i += GROUP)

ulong load_bits(__global const uchar* data, ulong i, uint size) {
  if (size == 4) return ((__global const uint*)data)[i];
  if (size == 8) return ((__global const ulong*)data)[i];
  if (size == 2) return ((__global const ushort*)data)[i];
  return data[i];
}

void store_bits(__global uchar* data, ulong i, uint size, ulong bits) {
  if (size == 4) {
    ((__global uint*)data)[i] = (uint)bits;
  } else if (size == 8) {
    ((__global ulong*)data)[i] = bits;
  } else if (size == 2) {
    ((__global ushort*)data)[i] = (ushort)bits;
  } else {
    data[i] = (uchar)bits;
  }
}

ulong top_bit(uint size) { return (ulong)1 << (8 * size - 1); }

// As in components.h.
ulong random_bits(ulong seed, ulong i) {
  ulong bits = seed + i * 0x9e3779b97f4a7c15UL;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
  return bits ^ (bits >> 31);
}

// `choices` is 0 for all 2^64.
__kernel void random_integers(__global uchar* data, ulong count, uint size, ulong seed, ulong first,
                              ulong choices) {
  FOR_EACH_IN_BLOCK(i, count) {
    const ulong bits = random_bits(seed, i);
    store_bits(data, i, size, first + (choices == 0 ? bits : bits % choices));
  }
}

#if HAS_DOUBLE
// Drops the low bits, rounding to the nearest and ties to even.
ulong rounded_off(ulong digits, int dropped) {
  return (digits + ((ulong)1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
}

// A finite double as a float or a half. It is done in integers, since a device may flush subnormals.
ulong narrowed(ulong bits, uint size) {
  const int fraction_bits = size == 4 ? 23 : 10;
  const int above_subnormal = (int)(bits >> 52 & 0x7FF) - 1023 + (size == 4 ? 126 : 14);
  const int dropped = 52 - fraction_bits + (above_subnormal < 0 ? -above_subnormal : 0);
  const ulong leading_one = (ulong)1 << 52;
  const ulong digits = (bits & (leading_one - 1)) | leading_one;
  const ulong exponent = above_subnormal < 0 ? 0 : (ulong)above_subnormal << fraction_bits;
  return (bits >> 63) * top_bit(size) + exponent + rounded_off(digits, dropped < 63 ? dropped : 63);
}

// The host rounds the product before it adds. So must this, and no compiler can fuse the two if the
// product is an fma with a -0.0 that it does not know.
__kernel void random_reals(__global uchar* data, ulong count, uint size, uint kind, ulong seed,
                           ulong start, ulong scale, ulong minus_zero) {
  FOR_EACH_IN_BLOCK(i, count) {
    const double steps = (double)(long)(random_bits(seed, i) >> 11);
    ulong bits = as_ulong(as_double(start) + fma(as_double(scale), steps, as_double(minus_zero)));
    if (size < 8) bits = narrowed(bits, kind == KIND_BFLOAT ? 4 : size);
    store_bits(data, i, size, kind == KIND_BFLOAT ? rounded_off(bits, 16) : bits);
  }
}
#endif

// A half's infinities become NaNs.
float widened(uint bits, uint size, uint kind) {
  if (size == 4) return as_float(bits);
  if (kind == KIND_BFLOAT) return as_float(bits << 16);
  const uint magnitude = bits & 0x7FFF;
  const float value = magnitude < 0x400    ? (float)magnitude * 5.9604644775390625e-8f
                      : magnitude < 0x7C00 ? as_float((magnitude << 13) + (112u << 23))
                                           : as_float(0x7FC00000u);
  return bits == magnitude ? value : -value;
}

// The bounds are the bits of doubles for doubles, of floats for other reals, and else integers. The
// slack must be a few times the least normal number, which covers the flushing of subnormals. With
// an infinity or a NaN it is never enough.
bool is_surely_near(ulong got, ulong expected, uint size, uint kind, ulong absolute,
                    ulong relative) {
  if (got == expected) return true;
  if (kind < KIND_IEEE) {
    const ulong bias = kind == KIND_SIGNED ? top_bit(size) : 0;
    const ulong a = got ^ bias, b = expected ^ bias;
    return (a > b ? a - b : b - a) <= absolute;
  }
  if ((got | expected) == top_bit(size)) return true;
  if (size < 8) {
    const float should = widened((uint)expected, size, kind);
    const float error = fabs(widened((uint)got, size, kind) - should);
    return as_float((uint)absolute) + as_float((uint)relative) * fabs(should) - error > 1e-37f;
  }
#if HAS_DOUBLE
  const double error = fabs(as_double(got) - as_double(expected));
  return as_double(absolute) + as_double(relative) * fabs(as_double(expected)) - error > 1e-306;
#else
  return false;
#endif
}

// Flags each block in which `got` may be wrong.
__kernel void flag_unlike(__global uchar* flags, __global const uchar* expected, ulong count,
                          uint size, __global const uchar* roles, uint has_roles, uint kind,
                          __global const uchar* got, ulong absolute, ulong relative,
                          uint checks_padding, ulong canary) {
  bool is_found = false;
  FOR_EACH_IN_BLOCK(i, count) {
    const uint role = has_roles ? roles[i] : ROLE_COMPARED;
    const ulong bits = load_bits(got, i, size);
    if (role == ROLE_COMPARED) {
      const ulong wanted = load_bits(expected, i, size);
      if (!is_surely_near(bits, wanted, size, kind, absolute, relative)) is_found = true;
    } else if (role == ROLE_PADDING && checks_padding && bits != canary) {
      is_found = true;
    }
  }
  if (is_found) flags[get_group_id(0)] = 1;
}

// Flags each block that has padding, or a compared component whose bits under the mask are from
// `first` to `span` above it. They wrap round.
__kernel void flag_between(__global uchar* flags, __global const uchar* data, ulong count,
                           uint size, __global const uchar* roles, uint has_roles, ulong mask,
                           ulong first, ulong span) {
  bool is_found = false;
  FOR_EACH_IN_BLOCK(i, count) {
    const uint role = has_roles ? roles[i] : ROLE_COMPARED;
    const bool is_between = ((load_bits(data, i, size) - first) & mask) <= span;
    if (role == ROLE_PADDING || (role == ROLE_COMPARED && is_between)) is_found = true;
  }
  if (is_found) flags[get_group_id(0)] = 1;
}

// As survey() in contents.h, for reals. A group takes one stratum, and finds the bits of its value
// and of its peak. The sentinels come after the strata.
__kernel void survey(__global ulong* found, __global const uchar* data, uint size,
                     __global const uchar* roles, uint has_roles, ulong infinity,
                     __global const ulong* strata, uint first_sentinel, uint end_of_sentinels) {
  __local ulong ranks[GROUP];
  __local ulong values[GROUP];
  __local ulong peaks[GROUP];
  const uint stratum = get_group_id(0), item = get_local_id(0);
  const ulong begin = strata[3 * stratum], pick = strata[3 * stratum + 1];
  const ulong end = strata[3 * stratum + 2];
  // The component with the least rank gives the value.
  ulong rank = end, value = 0, peak = 0;
  for (ulong i = begin + item; i < end; i += GROUP) {
    const ulong bits = load_bits(data, i, size);
    const ulong magnitude = bits & (top_bit(size) - 1);
    bool counts = magnitude != 0 && magnitude < infinity;
    if (has_roles && roles[i] != ROLE_COMPARED) counts = false;
    for (uint k = first_sentinel; k < end_of_sentinels; ++k) {
      if (bits == strata[k]) counts = false;
    }
    const ulong own_rank = i <= pick ? pick - i : i;
    if (counts && magnitude > peak) peak = magnitude;
    if (counts && own_rank < rank) {
      rank = own_rank;
      value = bits;
    }
  }
  ranks[item] = rank;
  values[item] = value;
  peaks[item] = peak;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item != 0) return;
#pragma unroll 1
  for (uint other = 1; other < GROUP; ++other) {
    if (peaks[other] > peak) peak = peaks[other];
    if (ranks[other] < rank) {
      rank = ranks[other];
      value = values[other];
    }
  }
  found[2 * stratum] = value;
  found[2 * stratum + 1] = peak;
}
