// A list entry is the neighbour's offset from the atom, at most REACH either way.
// TEAM work-items share an atom's list.
#define TEAMS (BLOCK / TEAM)
#define ATOMS (TEAMS * PASSES)

// Force in xyz and energy in w, faded to zero at the cutoff.
static inline float4 pair_term(float4 a, float4 b, float cutoff2) {
  const float3 d = a.xyz - b.xyz;
  const float r2 = d.x * d.x + d.y * d.y + d.z * d.z;
  if (r2 >= cutoff2) return (float4)(0.0f);
  const float inv2 = 1.0f / (r2 + 0.9f);
  const float inv6 = inv2 * inv2 * inv2;
  const float fade = 1.0f - r2 / cutoff2;
  const float f = 24.0f * inv2 * inv6 * (2.0f * inv6 - 1.0f);
  return fade * (float4)(f * d, 4.0f * inv6 * (inv6 - 1.0f));
}

#if WINDOW_IN_LOCAL
#define POSITION(j) window[(j) - first + REACH]
#else
#define POSITION(j) pos[clamp((j), 0, n - 1)]
#endif

__kernel void lj_forces(__global float4* restrict force, __global const float4* restrict pos,
                        __global const short* restrict list, __global const int* restrict count,
                        int n, int slots, float cutoff2) {
  const int tid = get_local_id(0);
  const int lane = tid % TEAM;
  const int first = get_group_id(0) * ATOMS;
#if TEAM > 1
  __local float4 partial[BLOCK];
#endif
#if WINDOW_IN_LOCAL
  __local float4 window[ATOMS + 2 * REACH];
  for (int j = tid; j < ATOMS + 2 * REACH; j += BLOCK)
    window[j] = pos[clamp(first - REACH + j, 0, n - 1)];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif

  for (int pass = 0; pass < PASSES; pass++) {
    const int i = first + pass * TEAMS + tid / TEAM;
    float4 sum = 0.0f;
    if (i < n) {
      const float4 me = POSITION(i);
      const int used = count[i];
      __global const short* row = list + i * slots;
#pragma unroll UNROLL
      for (int k = lane * VEC; k < used; k += TEAM * VEC) {
#if VEC == 4
        const short4 v = *(__global const short4*)(row + k);
        const int offset[4] = {v.x, v.y, v.z, v.w};
#elif VEC == 2
        const short2 v = *(__global const short2*)(row + k);
        const int offset[2] = {v.x, v.y};
#else
        const int offset[1] = {row[k]};
#endif
#pragma unroll
        for (int e = 0; e < VEC; e++)
          if (k + e < used) sum += pair_term(me, POSITION(i + offset[e]), cutoff2);
      }
    }
#if TEAM > 1
    partial[tid] = sum;
    for (int gap = TEAM / 2; gap > 0; gap /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      if (lane < gap) partial[tid] = sum += partial[tid + gap];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (lane == 0 && i < n) force[i] = sum;
  }
}
