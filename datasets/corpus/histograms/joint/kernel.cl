// The table is too large for local memory, so each layer of the grid counts one slice of it.
// SLICES == 0 counts straight into global memory. PACKED keeps two 16-bit counts in a word.
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#if VEC == 1
typedef ushort pixels_t;
#else
typedef JOIN(ushort, VEC) pixels_t;
#endif

typedef union {
  pixels_t all;
  ushort at[VEC];
} Pixels;

#if SLICES
#define SLICE_BINS ((1 << (2 * BITS)) / SLICES)
#define WORDS (SLICE_BINS >> PACKED)
#endif

__kernel void joint_histogram(__global uint* joint, __global const pixels_t* fixed,
                              __global const pixels_t* moving, int width, int height) {
#if SLICES
  __local uint table[WORDS];
  const int tid = get_local_id(1) * LX + get_local_id(0);
  const uint first_bin = get_group_id(2) * SLICE_BINS;
  for (int w = tid; w < WORDS; w += LX * LY) table[w] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#endif

  const int x = get_global_id(0), pitch = width / VEC;
  const int top = get_group_id(1) * LY * ROWS;
  const int bottom = x < pitch ? min(top + LY * ROWS, height) : 0;
  for (int y = top + get_local_id(1); y < bottom; y += LY) {
    Pixels a, b;
    a.all = fixed[y * pitch + x];
    b.all = moving[y * pitch + x];
#pragma unroll
    for (int v = 0; v < VEC; ++v) {
      uint bin = (a.at[v] >> (12 - BITS) << BITS) | (b.at[v] >> (12 - BITS));
#if SLICES
      bin -= first_bin;
      if (bin >= SLICE_BINS) continue;
      if (PACKED) {
        atomic_add(table + bin / 2, 1u << (bin % 2 * 16));
      } else {
        atomic_inc(table + bin);
      }
#else
      atomic_inc(joint + bin);
#endif
    }
  }

#if SLICES
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = tid; bin < SLICE_BINS; bin += LX * LY) {
    const uint count = PACKED ? (table[bin / 2] >> (bin % 2 * 16)) & 0xffff : table[bin];
    if (count != 0) atomic_add(joint + first_bin + bin, count);
  }
#endif
}
