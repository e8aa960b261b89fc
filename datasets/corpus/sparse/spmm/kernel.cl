// Each row of a work-group computes a stretch of one row of C.

#if VECTOR == 1
typedef float Pack;
#elif VECTOR == 2
typedef float2 Pack;
#else
typedef float4 Pack;
#endif

// Adds a multiple of a row of B to the work-item's COARSEN packs.
void addRow(Pack* acc, float scale, __global const Pack* source, int firstPack, int packs)
{
    #pragma unroll
    for (int q = 0; q < COARSEN; ++q) {
        const int p = firstPack + q * THREADS_X;
        if (p < packs) {
            acc[q] += scale * source[p];
        }
    }
}

__kernel void csrTimesDense(__global const int* rowStart, __global const int* column,
                            __global const float* weight, __global const Pack* b,
                            __global Pack* c, const int rows, const int n)
{
    const int packs = n / VECTOR;
    const int topRow = get_group_id(ROWS_FIRST ? 0 : 1) * THREADS_Y;
    const int row = topRow + get_local_id(1);
    const int firstPack = get_group_id(ROWS_FIRST ? 1 : 0) * THREADS_X * COARSEN + get_local_id(0);
    // Rows past the end are empty.
    const int begin = rowStart[min(row, rows)];
    const int end = rowStart[min(row + 1, rows)];

    Pack acc[COARSEN];
    for (int q = 0; q < COARSEN; ++q) {
        acc[q] = (Pack)(0.0f);
    }

#if CHUNK > 0
    // The group's rows are one run of entries, which is staged a chunk at a time.
    __local int stagedOffset[CHUNK];
    __local float stagedWeight[CHUNK];
    const int flatId = get_local_id(1) * THREADS_X + get_local_id(0);
    const int groupEnd = rowStart[min(topRow + THREADS_Y, rows)];
    for (int base = rowStart[topRow]; base < groupEnd; base += CHUNK) {
        const int count = min(CHUNK, groupEnd - base);
        for (int e = flatId; e < count; e += THREADS_X * THREADS_Y) {
            stagedOffset[e] = column[base + e] * packs;
            stagedWeight[e] = weight[base + e];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const int stop = min(end - base, count);
        #pragma unroll UNROLL
        for (int e = max(begin - base, 0); e < stop; ++e) {
            addRow(acc, stagedWeight[e], b + stagedOffset[e], firstPack, packs);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#else
    #pragma unroll UNROLL
    for (int e = begin; e < end; ++e) {
        addRow(acc, weight[e], b + column[e] * packs, firstPack, packs);
    }
#endif

    for (int q = 0; q < COARSEN; ++q) {
        const int p = firstPack + q * THREADS_X;
        if (row < rows && p < packs) {
            c[row * packs + p] = acc[q];
        }
    }
}
