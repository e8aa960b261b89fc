// scores[head][i][lag] compares query i with key i - lag. A work-item's QPT x WPT scores lie on a
// band, so they need only QPT + WPT - 1 keys. SLICE columns are staged at a time, or none if 0.
#define MASKED -10000.0f
#define TILE_Q (GQ * QPT)
#define TILE_LAG (GW * WPT)
#define TILE_K (TILE_Q + TILE_LAG - 1)
#define BAND (QPT + WPT - 1)

__kernel void window_scores(__global float* scores, __global const float* q,
                            __global const float* k, __global const float* slopes, int seq,
                            int window) {
    const int head = get_global_id(2);
    const int query = get_global_id(1) * QPT, lag = get_global_id(0) * WPT;
    const int oldest = query - lag - (WPT - 1);
    const bool wanted = query < seq && lag < window;
    q += head * seq * DEPTH;
    k += head * seq * DEPTH;
    float dots[QPT][WPT] = {{0.0f}};

#if SLICE
    __local float q_tile[TILE_Q][SLICE + SKEW], k_tile[TILE_K][SLICE + SKEW];
    const int tid = get_local_id(1) * GW + get_local_id(0);
    const int q_first = get_group_id(1) * TILE_Q;
    const int k_first = q_first - (int)get_group_id(0) * TILE_LAG - (TILE_LAG - 1);
#define STEP SLICE
#define QUERY(i, d) q_tile[query - q_first + (i)][d]
#define KEY(j, d) k_tile[oldest - k_first + (j)][d]
#else
#define STEP 4
#define QUERY(i, d) q[min(query + (i), seq - 1) * DEPTH + d0 + (d)]
#define KEY(j, d) k[clamp(oldest + (j), 0, seq - 1) * DEPTH + d0 + (d)]
#endif

#pragma unroll 1
    for (int d0 = 0; d0 < DEPTH; d0 += STEP) {
#if SLICE
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int e = tid; e < TILE_Q * SLICE; e += GW * GQ) {
            const int row = e / SLICE, d = e % SLICE;
            q_tile[row][d] = q[min(q_first + row, seq - 1) * DEPTH + d0 + d];
        }
        for (int e = tid; e < TILE_K * SLICE; e += GW * GQ) {
            const int row = e / SLICE, d = e % SLICE;
            k_tile[row][d] = k[clamp(k_first + row, 0, seq - 1) * DEPTH + d0 + d];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (wanted) {
#pragma unroll 4
            for (int d = 0; d < STEP; d++) {
                float band[BAND];
#pragma unroll
                for (int j = 0; j < BAND; j++) band[j] = KEY(j, d);
#pragma unroll
                for (int i = 0; i < QPT; i++) {
                    const float a = QUERY(i, d);
#pragma unroll
                    for (int w = 0; w < WPT; w++) dots[i][w] += a * band[i + WPT - 1 - w];
                }
            }
        }
    }

    const float scale = rsqrt((float)DEPTH), slope = slopes[head];
#pragma unroll
    for (int i = 0; i < QPT; i++) {
#pragma unroll
        for (int w = 0; w < WPT; w++) {
            if (query + i < seq && lag + w < window)
                scores[(head * seq + query + i) * window + lag + w] =
                    lag + w > query + i ? MASKED : dots[i][w] * scale - slope * (lag + w);
        }
    }
}
