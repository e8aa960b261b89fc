// Forward transforms of 2, 3, 4, 5, 8, 10 or 16 points, in registers.

#if DOUBLE
#define EXACT(number) number
#else
#define EXACT(number) number##f
#endif

HELPER real2 times(real2 a, real2 b) { return (real2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
HELPER real2 times_minus_i(real2 a) { return (real2)(a.y, -a.x); }

// a * exp(-2 pi i k / 16), for k under 8.
HELPER real2 turn(real2 a, int k) {
  const real near = EXACT(0.92387953251128675613);
  const real far = EXACT(0.38268343236508977173);
  if (k >= 4) a = times_minus_i(a);
  if (k % 4 == 1) return times(a, (real2)(near, -far));
  if (k % 4 == 2) return (a + times_minus_i(a)) * EXACT(0.70710678118654752440);
  if (k % 4 == 3) return times(a, (real2)(far, -near));
  return a;
}

// Decimation in frequency, which leaves the results in bit-reversed order.
HELPER void transform_power_of_two(real2* v, int radix) {
#pragma unroll
  for (int level = 3; level >= 0; --level) {
    const int apart = 1 << level;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      if (apart >= radix || i >= radix || (i & apart)) continue;
      const real2 difference = v[i] - v[i + apart];
      v[i] += v[i + apart];
      v[i + apart] = turn(difference, i % apart * (8 / apart));
    }
  }
}

HELPER void transform_3(real2* v) {
  const real2 sum = v[1] + v[2];
  const real2 middle = v[0] - sum * EXACT(0.5);
  const real2 side = times_minus_i(v[1] - v[2]) * EXACT(0.86602540378443864676);
  v[0] += sum;
  v[1] = middle + side;
  v[2] = middle - side;
}

HELPER void transform_5(real2* v) {
  const real cos1 = EXACT(0.30901699437494742410);
  const real cos2 = EXACT(-0.80901699437494742410);
  const real sin1 = EXACT(0.95105651629515357212);
  const real sin2 = EXACT(0.58778525229247312917);
  const real2 sum1 = v[1] + v[4];
  const real2 sum2 = v[2] + v[3];
  const real2 gap1 = times_minus_i(v[1] - v[4]);
  const real2 gap2 = times_minus_i(v[2] - v[3]);
  const real2 middle1 = v[0] + cos1 * sum1 + cos2 * sum2;
  const real2 middle2 = v[0] + cos2 * sum1 + cos1 * sum2;
  const real2 side1 = sin1 * gap1 + sin2 * gap2;
  const real2 side2 = sin2 * gap1 - sin1 * gap2;
  v[0] += sum1 + sum2;
  v[1] = middle1 + side1;
  v[2] = middle2 + side2;
  v[3] = middle2 - side2;
  v[4] = middle1 - side1;
}

// By the prime-factor algorithm, which needs no twiddles between the pairs and the fives. It leaves
// result k at k % 2 * 5 + k % 5.
HELPER void transform_10(real2* v) {
  real2 paired[10];
#pragma unroll
  for (int i = 0; i < 5; ++i) {
    paired[i] = v[2 * i] + v[(2 * i + 5) % 10];
    paired[5 + i] = v[2 * i] - v[(2 * i + 5) % 10];
  }
#pragma unroll
  for (int i = 0; i < 10; ++i) v[i] = paired[i];
  transform_5(v);
  transform_5(v + 5);
}

HELPER void transform(real2* v, int radix) {
  if (radix == 3) {
    transform_3(v);
  } else if (radix == 5) {
    transform_5(v);
  } else if (radix == 10) {
    transform_10(v);
  } else {
    transform_power_of_two(v, radix);
  }
}

// Where transform() leaves result k.
HELPER int place_of(int k, int radix) {
  if (radix % 2 == 1) return k;
  if (radix == 10) return k % 2 * 5 + k % 5;
  return ((k & 1) * 8 + (k & 2) * 2 + (k & 4) / 2 + (k & 8) / 8) / (16 / radix);
}
