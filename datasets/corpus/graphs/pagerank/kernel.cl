// next[v] = (1 - damping) / n + damping * (the sum over edges u -> v of rank[u] / out_degree[u])

#define VERTICES (WG / LANES)
#define ROUND (WG * STREAM)
// A gap after every 32 values spreads the vertices' runs over the banks.
#define SPOT(e) (SWIZZLE ? (e) + (e) / 32 : (e))

#if PRECOMPUTE
#define SHARE_OF(u) share[u]
#else
#define SHARE_OF(u) (rank[u] / out_degree[u])
#endif

__kernel void divide_rank(__global const float *rank, __global const uint *out_degree,
                          __global float *share, uint n)
{
    uint u = get_global_id(0);
    if (u < n) share[u] = rank[u] / out_degree[u];
}

__kernel void pull_rank(__global const uint *in_start, __global const uint *in_edge,
                        __global const uint *out_degree, __global const float *rank,
                        __global const float *share, __global float *next, float damping, uint n)
{
    uint lid = get_local_id(0), lane = lid % LANES;
    uint v0 = get_group_id(0) * VERTICES, v = v0 + lid / LANES;
    uint begin = in_start[min(v, n)], end = in_start[min(v + 1, n)];
    float sum = 0.0f;

#if STREAM
    // The group gathers its edges evenly, whoever owns them, and the owners then add them up.
    __local float gathered[SPOT(ROUND)];
    uint group_end = in_start[min(v0 + VERTICES, n)];
    for (uint base = in_start[v0]; base < group_end; base += ROUND) {
        #pragma unroll
        for (uint q = 0; q < STREAM; q++) {
            uint e = q * WG + lid;
            if (base + e < group_end) {
                uint u = in_edge[base + e];
                gathered[SPOT(e)] = SHARE_OF(u);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        uint from = clamp(begin, base, base + ROUND) - base;
        uint to = clamp(end, base, base + ROUND) - base;
        #pragma unroll SUM_UNROLL
        for (uint e = from + lane; e < to; e += LANES) sum += gathered[SPOT(e)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#else
    #pragma unroll SUM_UNROLL
    for (uint e = begin + lane; e < end; e += LANES) {
        uint u = in_edge[e];
        sum += SHARE_OF(u);
    }
#endif

#if LANES > 1
    __local float lane_sum[WG];
    lane_sum[lid] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0)
        for (uint l = 1; l < LANES; l++) sum += lane_sum[lid + l];
#endif
    if (lane == 0 && v < n) next[v] = (1.0f - damping) / n + damping * sum;
}
