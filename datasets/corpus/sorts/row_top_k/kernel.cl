// Every work-item keeps the best K of its share of a row. The team then merges its lists,
// FAN_IN at a time, through local memory.

#if RANK_MAJOR
#define ENTRY(owner, rank) lists[(rank) * (TEAM * ROWS) + (owner)]
#else
#define ENTRY(owner, rank) lists[(owner) * K + (rank)]
#endif

// INSERT: 0 always runs a min/max chain, 1 only for a value that gets in, 2 shifts entries down.
static void offer(float best[K], float x) {
  if (INSERT != 0 && x <= best[K - 1]) return;
#if INSERT == 2
  int at = K - 1;
  while (at > 0 && best[at - 1] < x) {
    best[at] = best[at - 1];
    --at;
  }
  best[at] = x;
#else
#pragma unroll
  for (int r = 0; r < K; ++r) {
    const float loser = fmin(best[r], x);
    best[r] = fmax(best[r], x);
    x = loser;
  }
#endif
}

__kernel void top_k(__global float* restrict top, __global const float* restrict scores,
                    const int rows, const int cols, __local float* lists) {
  const int me = get_local_id(0);
  const int lane = me % TEAM;
  const int row = get_global_id(0) / TEAM;

  float best[K];
  for (int r = 0; r < K; ++r) best[r] = -FLT_MAX;

  if (row < rows) {
    __global const float* in = scores + row * cols;
#pragma unroll UNROLL
    for (int c = lane; c < cols / LOAD; c += TEAM) {
#if LOAD == 4
      const float4 v = ((__global const float4*)in)[c];
      offer(best, v.s0);
      offer(best, v.s1);
      offer(best, v.s2);
      offer(best, v.s3);
#elif LOAD == 2
      const float2 v = ((__global const float2*)in)[c];
      offer(best, v.s0);
      offer(best, v.s1);
#else
      offer(best, in[c]);
#endif
    }
  }

#pragma unroll 1
  for (int alive = TEAM; alive > 1;) {
    const int next = max(alive / FAN_IN, 1);
    if (lane >= next && lane < alive)
      for (int r = 0; r < K; ++r) ENTRY(me, r) = best[r];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < next && row < rows) {
#pragma unroll 1
      for (int other = next; other < alive; other += next)
        for (int r = 0; r < K; ++r) offer(best, ENTRY(me + other, r));
    }
    alive = next;
  }

  if (lane == 0 && row < rows)
    for (int r = 0; r < K; ++r) top[row * K + r] = best[r];
}
