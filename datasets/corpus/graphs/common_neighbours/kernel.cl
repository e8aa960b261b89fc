// common[q][v] = popcount(adjacency[query[q]] & adjacency[v]), SLAB words at a time.

#define TILE_V (GROUP_V * EACH_V)
#define TILE_Q (GROUP_Q * EACH_Q)

typedef struct {
  uint count;
  uint ones;  // with CARRY_SAVE, bits that await a partner, while count holds pairs
} Tally;

Tally add_words(Tally t, uint a, uint b) {
#if CARRY_SAVE
  // A full adder on every bit halves the number of popcounts.
  t.count += popcount((a & b) | (t.ones & (a ^ b)));
  t.ones ^= a ^ b;
#else
  t.count += popcount(a) + popcount(b);
#endif
  return t;
}

uint total(Tally t) { return CARRY_SAVE ? 2 * t.count + popcount(t.ones) : t.count; }

__kernel void count_common(__global const uint* adjacency, __global const int* query,
                           __global ushort* common, int n, int queries, int words) {
  __local uint v_bits[TILE_V][SLAB + PAD];
  __local uint q_bits[TILE_Q][SLAB];
  const int x = get_local_id(0), y = get_local_id(1);
  const int v0 = get_group_id(0) * TILE_V, q0 = get_group_id(1) * TILE_Q;

  Tally tally[EACH_Q][EACH_V];
  for (int i = 0; i < EACH_Q; ++i)
    for (int j = 0; j < EACH_V; ++j) tally[i][j].count = tally[i][j].ones = 0;

  for (int w0 = 0; w0 < words; w0 += SLAB) {
    for (int e = y * GROUP_V + x; e < TILE_V * SLAB; e += GROUP_V * GROUP_Q) {
      const int v = v0 + e / SLAB, w = w0 + e % SLAB;
      v_bits[e / SLAB][e % SLAB] = v < n && w < words ? adjacency[v * words + w] : 0;
    }
    for (int e = y * GROUP_V + x; e < TILE_Q * SLAB; e += GROUP_V * GROUP_Q) {
      const int q = q0 + e / SLAB, w = w0 + e % SLAB;
      q_bits[e / SLAB][e % SLAB] = q < queries && w < words ? adjacency[query[q] * words + w] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 2
    for (int w = 0; w < SLAB; w += 2) {
#pragma unroll
      for (int j = 0; j < EACH_V; ++j) {
        const uint even = v_bits[j * GROUP_V + x][w], odd = v_bits[j * GROUP_V + x][w + 1];
#pragma unroll
        for (int i = 0; i < EACH_Q; ++i) {
          __local const uint* row = q_bits[i * GROUP_Q + y];
          tally[i][j] = add_words(tally[i][j], even & row[w], odd & row[w + 1]);
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (int i = 0; i < EACH_Q; ++i) {
    for (int j = 0; j < EACH_V; ++j) {
      const int q = q0 + i * GROUP_Q + y, v = v0 + j * GROUP_V + x;
      if (q < queries && v < n) common[q * n + v] = total(tally[i][j]);
    }
  }
}
