/*
 * LANES work-items share a block: they transform its rows into local memory, then its columns.
 * As in JPEG encoders, the coefficients are eight times the orthonormal ones.
 */
#define BLOCK_PITCH (8 * ROW_PITCH + BLOCK_PAD)

static void dct8(const float *x, float *y, __constant float *basis)
{
#if FOLD
    /* even basis functions are symmetric, odd ones antisymmetric */
    float sums[4], diffs[4];
#pragma unroll
    for (int n = 0; n < 4; n++) {
        sums[n] = x[n] + x[7 - n];
        diffs[n] = x[n] - x[7 - n];
    }
#endif
#pragma unroll
    for (int k = 0; k < 8; k++) {
        float acc = 0.0f;
#if FOLD
#pragma unroll
        for (int n = 0; n < 4; n++)
            acc += basis[8 * k + n] * (k & 1 ? diffs[n] : sums[n]);
#else
#pragma unroll
        for (int n = 0; n < 8; n++)
            acc += basis[8 * k + n] * x[n];
#endif
        y[k] = acc;
    }
}

__kernel void fdct(__global short *coeffs, __global const uchar *luma, __constant float *basis,
                   int across, int count)
{
    __local float work[NBLOCKS * BLOCK_PITCH];
    const int tid = get_local_id(0);
    const int lane = LANE_FIRST ? tid % LANES : tid / NBLOCKS;
    const int slot = LANE_FIRST ? tid / LANES : tid % NBLOCKS;
    const int first = get_group_id(0) * NBLOCKS, block = first + slot;
    __local float *mine = work + slot * BLOCK_PITCH;
    float x[8], y[8];

    for (int r = lane; r < 8 && block < count; r += LANES) {
        const int run = (block / across * 8 + r) * across + block % across;
#if VECTOR_LOAD
        vstore8(convert_float8(((__global const uchar8 *)luma)[run]) - 128.0f, 0, x);
#else
        for (int n = 0; n < 8; n++)
            x[n] = luma[8 * run + n] - 128.0f;
#endif
        dct8(x, y, basis);
        for (int k = 0; k < 8; k++)
            mine[r * ROW_PITCH + k] = y[k];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int c = lane; c < 8 && block < count; c += LANES) {
        for (int n = 0; n < 8; n++)
            x[n] = mine[n * ROW_PITCH + c];
        dct8(x, y, basis);
        for (int k = 0; k < 8; k++) {
            if (GATHER_STORE)
                mine[k * ROW_PITCH + c] = y[k];
            else
                coeffs[64 * block + 8 * k + c] = convert_short_rte(y[k]);
        }
    }

#if GATHER_STORE
    /* the group's blocks are one contiguous run of the output */
    barrier(CLK_LOCAL_MEM_FENCE);
    const int total = 64 * min(NBLOCKS, count - first);
    for (int i = tid; i < total; i += NBLOCKS * LANES) {
        const float v = work[i / 64 * BLOCK_PITCH + i / 8 % 8 * ROW_PITCH + i % 8];
        coeffs[64 * first + i] = convert_short_rte(v);
    }
#endif
}
