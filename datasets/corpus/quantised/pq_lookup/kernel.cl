// Tables come in batches of QUERIES queries. Within a subspace, a batch is [centroid][query] if
// INTERLEAVED, and [query][centroid] if not.
#define PER_SUBSPACE (CENTROIDS * QUERIES)

static inline int entry(int subspace, int centroid, int q) {
  return subspace * PER_SUBSPACE +
         (INTERLEAVED ? centroid * QUERIES + q : q * CENTROIDS + centroid);
}

#if CODE_BYTES == 16
typedef uint4 Codes;
#define WORDS_OF(c) {c.s0, c.s1, c.s2, c.s3}
#elif CODE_BYTES == 8
typedef uint2 Codes;
#define WORDS_OF(c) {c.s0, c.s1}
#else
typedef uint Codes;
#define WORDS_OF(c) {c}
#endif

__kernel void build_tables(__global float* tables, __global const float* codebook,
                           __global const float* query, int queries, int subspaces) {
  const int centroid = get_global_id(0), subspace = get_global_id(1), q = get_global_id(2);
  codebook += (subspace * CENTROIDS + centroid) * SUB_DIM;
  query += (min(q, queries - 1) * subspaces + subspace) * SUB_DIM;
  float sum = 0.0f;
  for (int d = 0; d < SUB_DIM; ++d) sum += (query[d] - codebook[d]) * (query[d] - codebook[d]);
  tables[entry(q / QUERIES * subspaces + subspace, centroid, q % QUERIES)] = sum;
}

__kernel void scan_codes(__global float* distances, __global const Codes* codes,
                         __global const float* tables, int vectors, int queries, int subspaces) {
  const int lid = get_local_id(0), batch = get_global_id(1);
  const int first = get_group_id(0) * GROUP * ITEMS + lid;
  const int slices = subspaces / CODE_BYTES;
  __global const float* source = tables + batch * subspaces * PER_SUBSPACE;
#if LOCAL_TABLE
  __local float table[CODE_BYTES * PER_SUBSPACE];
#endif
  float sums[ITEMS][QUERIES] = {{0.0f}};

  for (int slice = 0; slice < slices; ++slice, source += CODE_BYTES * PER_SUBSPACE) {
#if LOCAL_TABLE
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = lid; i < CODE_BYTES * PER_SUBSPACE; i += GROUP) table[i] = source[i];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    __global const float* table = source;
#endif
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const int v = first + item * GROUP;
      if (v < vectors) {
        const Codes packed = codes[v * slices + slice];
        const uint words[CODE_BYTES / 4] = WORDS_OF(packed);
#pragma unroll
        for (int s = 0; s < CODE_BYTES; ++s) {
          const int centroid = (words[s / 4] >> (s % 4 * 8)) & 255;
#pragma unroll
          for (int q = 0; q < QUERIES; ++q) sums[item][q] += table[entry(s, centroid, q)];
        }
      }
    }
  }

#pragma unroll
  for (int q = 0; q < QUERIES; ++q) {
#pragma unroll
    for (int item = 0; item < ITEMS; ++item) {
      const int row = batch * QUERIES + q, v = first + item * GROUP;
      if (row < queries && v < vectors) distances[row * vectors + v] = sums[item][q];
    }
  }
}
