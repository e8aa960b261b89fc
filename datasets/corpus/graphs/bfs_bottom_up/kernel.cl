#define TEAMS (GROUP / LANES)
#define OWNED (TEAMS * LOAD)
#define NO_EDGE INT_MAX

__kernel void pack_frontier(__global const int* depth, __global uint* frontier, int level, int n) {
  const int word = get_global_id(0);
  if (word * 32 >= n) return;
  uint bits = 0;
  for (int b = 0; b < 32; ++b) {
    const int v = word * 32 + b;
    if (v < n && depth[v] == level) bits |= 1u << b;
  }
  frontier[word] = bits;
}

bool in_frontier(int v, __global const int* depth, __global const uint* frontier, int level) {
  if (BITMAP) return (frontier[v >> 5] >> (v & 31)) & 1;
  return depth[v] == level;
}

// A group owns OWNED consecutive vertices. The lowest edge wins, so the result is deterministic.
__kernel void bottom_up(__global const int* first_edge, __global const int* neighbour,
                        __global const int* depth, __global const uint* frontier,
                        __global int* parent, int level, int n) {
  __local int found[OWNED];
  const int lid = get_local_id(0);
  const int v0 = get_group_id(0) * OWNED;
  const int owned = min(OWNED, n - v0);

  for (int s = lid; s < owned; s += GROUP) found[s] = NO_EDGE;
#if COMPACT
  // Queue the unvisited vertices, so that no team idles on a visited one.
  __local ushort queue[OWNED];
  __local int queued;
  if (lid == 0) queued = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int s = lid; s < owned; s += GROUP) {
    if (depth[v0 + s] > level) queue[atomic_inc(&queued)] = s;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int jobs = queued;
#else
  barrier(CLK_LOCAL_MEM_FENCE);
  const int jobs = owned;
#endif

  for (int job = lid / LANES; job < jobs; job += TEAMS) {
#if COMPACT
    const int s = queue[job];
#else
    const int s = job;
    if (depth[v0 + s] <= level) continue;
#endif
    const int end = first_edge[v0 + s + 1];
    int e = first_edge[v0 + s] + lid % LANES;
    int hit = NO_EDGE;
    while (e < end && hit == NO_EDGE) {
#pragma unroll
      for (int p = 0; p < PROBES; ++p) {
        const int probe = min(e + p * LANES, end - 1);
        if (in_frontier(neighbour[probe], depth, frontier, level)) hit = min(hit, probe);
      }
      e += PROBES * LANES;
    }
    if (LANES == 1) {
      found[s] = hit;
    } else if (hit != NO_EDGE) {
      atomic_min(&found[s], hit);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int s = lid; s < owned; s += GROUP) {
    parent[v0 + s] = found[s] == NO_EDGE ? -1 : neighbour[found[s]];
  }
}
