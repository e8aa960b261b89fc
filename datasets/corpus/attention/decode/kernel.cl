#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#if VEC == 1
#define load_halves(dst, p) (dst)[0] = vload_half(0, p)
#else
#define load_halves(dst, p) JOIN(vstore, VEC)(JOIN(vloada_half, VEC)(0, p), 0, dst)
#endif

float reduce_group(__local float *work, float x, bool maximum) {
    const int tid = get_local_id(0);
    work[tid] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = THREADS / 2; gap > 0; gap /= 2) {
        if (tid < gap) {
            const float other = work[tid + gap];
            work[tid] = maximum ? fmax(work[tid], other) : work[tid] + other;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    x = work[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return x;
}

// Leaves a chunk's weighted sum of values, its top score and its sum of weights.
__kernel void attend_chunk(__global float *parts, __global float2 *stats,
                           __global const float *query, __global const half *k_cache,
                           __global const half *v_cache, int keys) {
    __local float score[CHUNK], work[THREADS * VEC];
    const int tid = get_local_id(0), head = get_group_id(1), first = get_group_id(0) * CHUNK;
    const int count = min(CHUNK, keys - first);
    const int slot = head * get_num_groups(0) + get_group_id(0);
    k_cache += (head * keys + first) * DIM;
    v_cache += (head * keys + first) * DIM;
#if LOCAL_QUERY
    __local float q[DIM];
    for (int d = tid; d < DIM; d += THREADS) q[d] = query[head * DIM + d];
    barrier(CLK_LOCAL_MEM_FENCE);
#else
    __global const float *q = query + head * DIM;
#endif

    // LANES work-items share a key.
    float x[VEC], top = -FLT_MAX;
    for (int j0 = 0; j0 < count; j0 += THREADS / LANES) {
        const int j = j0 + tid / LANES;
        float s = 0.0f;
        if (j < count)
            for (int step = 0; step < DIM / (LANES * VEC); step++) {
                const int d = (step * LANES + tid % LANES) * VEC;
                load_halves(x, k_cache + j * DIM + d);
                for (int e = 0; e < VEC; e++) s += q[d + e] * x[e];
            }
#if LANES > 1
        work[tid] = s;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (tid % LANES == 0)
            for (int l = 1; l < LANES; l++) s += work[tid + l];
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (tid % LANES == 0 && j < count) {
            score[j] = s;
            top = fmax(top, s);
        }
    }
    top = reduce_group(work, top, true);
    float total = 0.0f;
    for (int j = tid; j < count; j += THREADS) total += score[j] = exp(score[j] - top);
    total = reduce_group(work, total, false);

    // DIM / VEC work-items share a value.
    const int teams = THREADS * VEC / DIM;
    float acc[VEC] = {0.0f};
#pragma unroll V_UNROLL
    for (int j = tid * VEC / DIM; j < count; j += teams) {
        load_halves(x, v_cache + j * DIM + tid * VEC % DIM);
        for (int e = 0; e < VEC; e++) acc[e] += score[j] * x[e];
    }
    for (int e = 0; e < VEC; e++) work[tid * VEC + e] = acc[e];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int d = tid; d < DIM; d += THREADS) {
        float sum = 0.0f;
        for (int t = 0; t < teams; t++) sum += work[t * DIM + d];
        parts[slot * DIM + d] = sum;
    }
    if (tid == 0) stats[slot] = (float2)(top, total);
}

__kernel void merge_chunks(__global float *out, __global const float *parts,
                           __global const float2 *stats, int keys) {
    const int d = get_global_id(0), head = get_global_id(1), splits = (keys + CHUNK - 1) / CHUNK;
    float top = -FLT_MAX, total = 0.0f, sum = 0.0f;
    for (int s = head * splits; s < (head + 1) * splits; s++) top = fmax(top, stats[s].x);
    for (int s = head * splits; s < (head + 1) * splits; s++) {
        const float weight = exp(stats[s].x - top);
        total += weight * stats[s].y;
        sum += weight * parts[s * DIM + d];
    }
    out[head * DIM + d] = sum / total;
}
