typedef float2 cfloat;

#define TIME_TILE (TIME_WG * TIME_REG)
#define BEAM_TILE (BEAM_WG * BEAM_REG)

// acc + conj(w) * s
static inline cfloat conj_mac(cfloat acc, cfloat w, cfloat s) {
    acc.x = fma(w.x, s.x, fma(w.y, s.y, acc.x));
    acc.y = fma(w.x, s.y, fma(-w.y, s.x, acc.y));
    return acc;
}

// samples is [channel][antenna][time], weights [channel][beam][antenna]. Reads past an edge are
// clamped, and their results dropped.
__kernel void form_beams(__global cfloat* formed, __global const char2* samples,
                         __global const cfloat* weights, int beams, int times, int antennas) {
    const int tt = get_local_id(0), tb = get_local_id(1), flat = tb * TIME_WG + tt;
    const int time0 = get_group_id(0) * TIME_TILE, beam0 = get_group_id(1) * BEAM_TILE;
    const size_t channel = get_global_id(2);
    samples += channel * antennas * times;
    weights += channel * beams * antennas;
    formed += channel * beams * times;
#define SAMPLE(a, t) convert_float2(samples[(a) * times + min(time0 + (t), times - 1)])
#define WEIGHT(a, b) weights[min(beam0 + (b), beams - 1) * antennas + (a)]

    __local cfloat sampleTile[LDS_SAMPLES ? ANT_STEP * TIME_TILE : 1];
    __local cfloat weightTile[LDS_WEIGHTS ? BEAM_TILE * ANT_STEP : 1];
    cfloat acc[BEAM_REG][TIME_REG];
    for (int b = 0; b < BEAM_REG; ++b)
        for (int t = 0; t < TIME_REG; ++t) acc[b][t] = (cfloat)(0.0f);
    const bool busy = time0 + tt < times && beam0 + tb * BEAM_REG < beams;

    for (int ant0 = 0; ant0 < antennas; ant0 += ANT_STEP) {
        if (LDS_SAMPLES)
            for (int i = flat; i < ANT_STEP * TIME_TILE; i += TIME_WG * BEAM_WG)
                sampleTile[i] = SAMPLE(ant0 + i / TIME_TILE, i % TIME_TILE);
        if (LDS_WEIGHTS)
            for (int i = flat; i < BEAM_TILE * ANT_STEP; i += TIME_WG * BEAM_WG)
                weightTile[i] = WEIGHT(ant0 + i % ANT_STEP, i / ANT_STEP);
        if (LDS_SAMPLES | LDS_WEIGHTS) barrier(CLK_LOCAL_MEM_FENCE);

        if (busy) {
#pragma unroll 2
            for (int a = 0; a < ANT_STEP; ++a) {
                cfloat s[TIME_REG];
#pragma unroll
                for (int t = 0; t < TIME_REG; ++t)
                    s[t] = LDS_SAMPLES ? sampleTile[a * TIME_TILE + t * TIME_WG + tt]
                                       : SAMPLE(ant0 + a, t * TIME_WG + tt);
#pragma unroll
                for (int b = 0; b < BEAM_REG; ++b) {
                    const cfloat w = LDS_WEIGHTS ? weightTile[(tb * BEAM_REG + b) * ANT_STEP + a]
                                                 : WEIGHT(ant0 + a, tb * BEAM_REG + b);
#pragma unroll
                    for (int t = 0; t < TIME_REG; ++t) acc[b][t] = conj_mac(acc[b][t], w, s[t]);
                }
            }
        }
        if (LDS_SAMPLES | LDS_WEIGHTS) barrier(CLK_LOCAL_MEM_FENCE);
    }

#pragma unroll
    for (int b = 0; b < BEAM_REG; ++b) {
#pragma unroll
        for (int t = 0; t < TIME_REG; ++t) {
            const int beam = beam0 + tb * BEAM_REG + b, when = time0 + t * TIME_WG + tt;
            if (beam < beams && when < times) formed[beam * times + when] = acc[b][t];
        }
    }
}
