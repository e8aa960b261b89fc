// DIMS / WIDTH work-items share a point. The group adds its POINTS points into TABLES private
// tables, or with TABLES == 0 straight into the result.
#define LANES (DIMS / WIDTH)

#if DIM_MAJOR
#  define TABLE_WORDS (DIMS * (MAX_K + ROW_PAD))
#  define CELL(cluster, dim) ((dim) * (MAX_K + ROW_PAD) + (cluster))
#else
#  define TABLE_WORDS (MAX_K * (DIMS + ROW_PAD))
#  define CELL(cluster, dim) ((cluster) * (DIMS + ROW_PAD) + (dim))
#endif

void load_bytes(uchar* to, __global const uchar* from) {
#if WIDTH == 16
  vstore16(*(__global const uchar16*)from, 0, to);
#elif WIDTH == 8
  vstore8(*(__global const uchar8*)from, 0, to);
#elif WIDTH == 4
  vstore4(*(__global const uchar4*)from, 0, to);
#elif WIDTH == 2
  vstore2(*(__global const uchar2*)from, 0, to);
#else
  *to = *from;
#endif
}

__kernel void accumulate(__global uint* sums, __global uint* sizes, __global const uchar* points,
                         __global const int* labels, int n, int k) {
  const int id = get_local_id(0);
  const int dim = id % LANES * WIDTH, team = id / LANES;
#if TABLES
  __local uint table[TABLES][TABLE_WORDS];
  __local uint members[MAX_K];
  for (int e = id; e < k * DIMS; e += GROUP_SIZE)
    for (int t = 0; t < TABLES; ++t) table[t][CELL(e / DIMS, e % DIMS)] = 0;
  if (id < k) members[id] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#endif

  const int start = get_group_id(0) * POINTS, stop = min(start + POINTS, n);
  int p = start + team;
  while (p < stop) {
    const int cluster = labels[p];
    uchar x[WIDTH];
    load_bytes(x, points + p * DIMS + dim);
#if TABLES
#pragma unroll
    for (int d = 0; d < WIDTH; ++d)
      atomic_add(&table[team % TABLES][CELL(cluster, dim + d)], (uint)x[d]);
    if (dim == 0) atomic_inc(&members[cluster]);
#else
#pragma unroll
    for (int d = 0; d < WIDTH; ++d) atomic_add(&sums[cluster * DIMS + dim + d], (uint)x[d]);
    if (dim == 0) atomic_inc(&sizes[cluster]);
#endif
    p += GROUP_SIZE / LANES;
  }

#if TABLES
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int e = id; e < k * DIMS; e += GROUP_SIZE) {
    uint total = 0;
    for (int t = 0; t < TABLES; ++t) total += table[t][CELL(e / DIMS, e % DIMS)];
    atomic_add(&sums[e], total);
  }
  if (id < k) atomic_add(&sizes[id], members[id]);
#endif
}
