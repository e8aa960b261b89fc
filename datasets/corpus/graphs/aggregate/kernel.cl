// The three dimensions of a group run over features, neighbours and nodes.

#if PACK == 8
#define floatp float8
#define load_pack vloada_half8
#elif PACK == 4
#define floatp float4
#define load_pack vloada_half4
#elif PACK == 2
#define floatp float2
#define load_pack vloada_half2
#else
#define floatp float
#define load_pack vload_half
#endif

kernel void aggregate_mean(global const int *sampled, global const float *weight,
                           global const half *feat, global floatp *out,
                           int nodes, int fanout, int features
#if CACHE_EDGES
                           , local int2 *edge_cache
#endif
                           )
{
    const int fl = get_local_id(0), nl = get_local_id(1), slot = get_local_id(2);
    const bool real = get_global_id(2) < nodes;
    const int node = real ? get_global_id(2) : nodes - 1;
    const int packs = features / PACK;
    sampled += node * fanout;
    weight += node * fanout;

#if NBR_LANES > 1
    local floatp partial[NODES][NBR_LANES][FEAT_LANES];
#endif
#if CACHE_EDGES
    local int2 *cached = edge_cache + slot * fanout;
    for (int j = nl * FEAT_LANES + fl; j < fanout; j += NBR_LANES * FEAT_LANES)
        cached[j] = (int2)(sampled[j] * packs, as_int(weight[j]));
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    for (int p0 = 0; p0 < packs; p0 += FEAT_LANES) {
        const int p = p0 + fl;
        floatp sum = 0.0f;
        if (p < packs) {
            #pragma unroll UNROLL
            for (int j = nl; j < fanout; j += NBR_LANES) {
#if CACHE_EDGES
                const int2 edge = cached[j];
                sum += as_float(edge.y) * load_pack(edge.x + p, feat);
#else
                sum += weight[j] * load_pack(sampled[j] * packs + p, feat);
#endif
            }
        }
#if NBR_LANES > 1
        partial[slot][nl][fl] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (nl == 0)
            for (int other = 1; other < NBR_LANES; other++)
                sum += partial[slot][other][fl];
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (real && nl == 0 && p < packs)
            out[node * packs + p] = sum * (1.0f / fanout);
    }
}
