#define ORDER(a, b) { const int lo = min(a, b); b = max(a, b); a = lo; }

static inline int median_of_25(const int* v) {
#if SELECTION == 0
  // Builds the answer from its top bit down: the largest value with at most 12 below it.
  int m = 0;
#pragma unroll 1
  for (int bit = 2048; bit > 0; bit >>= 1) {
    int below = 0;
#pragma unroll
    for (int i = 0; i < 25; i++) below += v[i] < (m | bit);
    if (below <= 12) m |= bit;
  }
  return m;
#elif SELECTION == 1
  // Keeps the 13 smallest in order, passing each new value down the list.
  int s[13];
#pragma unroll
  for (int j = 0; j < 13; j++) s[j] = INT_MAX;
#pragma unroll
  for (int i = 0; i < 25; i++) {
    int carry = v[i];
#pragma unroll
    for (int j = 0; j < 13; j++) ORDER(s[j], carry)
  }
  return s[12];
#else
  // Among 14 values neither extreme can be the median: drop both and admit the next value.
  int s[14];
#pragma unroll
  for (int j = 0; j < 13; j++) s[j] = v[j];
#pragma unroll
  for (int first = 0; first < 12; first++) {
    s[13] = v[13 + first];
#pragma unroll
    for (int j = 1; j < 14; j++)
      if (j > first) ORDER(s[first], s[j])
#pragma unroll
    for (int j = 1; j < 13; j++)
      if (j > first) ORDER(s[j], s[13])
  }
  return s[12];
#endif
}

#define PIXEL(x, y) noisy[clamp(y, 0, h - 1) * w + clamp(x, 0, w - 1)]

// Each work-item filters RUN pixels down a column.
__kernel void median5(__global ushort* filtered, __global const ushort* noisy, int w, int h) {
  const int tx = get_local_id(0), ty = get_local_id(1);
  const int left = get_group_id(0) * LOCAL_X, top = get_group_id(1) * LOCAL_Y * RUN;

#if CACHE_BITS == 16
  __local ushort cache[LOCAL_Y * RUN + 4][LOCAL_X + 4];
#elif CACHE_BITS == 32
  __local int cache[LOCAL_Y * RUN + 4][LOCAL_X + 4];
#endif
#if CACHE_BITS
  for (int j = ty; j < min(LOCAL_Y * RUN, h - top) + 4; j += LOCAL_Y)
    for (int i = tx; i < LOCAL_X + 4; i += LOCAL_X) cache[j][i] = PIXEL(left + i - 2, top + j - 2);
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  if (left + tx >= w) return;

  int window[25];
#pragma unroll 1
  for (int n = 0; n < RUN; n++) {
    const int row = ty * RUN + n;
    if (top + row >= h) break;
#pragma unroll
    for (int k = 0; k < 25; k++) {
      if (ROLL_WINDOW == 1 && k < 20 && n > 0)
        window[k] = window[k + 5];
      else
#if CACHE_BITS
        window[k] = cache[row + k / 5][tx + k % 5];
#else
        window[k] = PIXEL(left + tx + k % 5 - 2, top + row + k / 5 - 2);
#endif
    }
    filtered[(top + row) * w + left + tx] = median_of_25(window);
  }
}
