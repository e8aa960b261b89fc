/*
 * The table is searched as if padded to 2^levels entries. The pivots of the first TOP_LEVELS
 * levels sit in local memory, and a work-item runs ABREAST searches side by side.
 */
#define WAYS (1 << LEVELS_PER_STEP)

int entry(__global const int *table, int size, int i)
{
    return i < size ? table[i] : INT_MAX;
}

__kernel void lower_bound(__global int *restrict position, __global const int *restrict query,
                          __global const int *restrict table, int size, int levels, int queries)
{
    const int lid = get_local_id(0);
    const int below = levels - TOP_LEVELS;
#if TOP_LEVELS > 0
    __local int pivot[1 << TOP_LEVELS];
    for (int p = lid; p < 1 << TOP_LEVELS; p += LOCAL_SIZE)
        pivot[p] = entry(table, size, ((p + 1) << below) - 1);
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

    const int gap = ADJACENT ? 1 : LOCAL_SIZE;
    int first = get_group_id(0) * LOCAL_SIZE * ABREAST * BATCHES + lid * (ADJACENT ? ABREAST : 1);
    for (int batch = 0; batch < BATCHES && first < queries; batch++) {
        int key[ABREAST], at[ABREAST];
        for (int q = 0; q < ABREAST; q++) {
            key[q] = query[min(first + q * gap, queries - 1)];
            at[q] = 0;
        }

#if TOP_LEVELS > 0
        for (int step = 1 << (TOP_LEVELS - 1); step > 0; step >>= 1)
            for (int q = 0; q < ABREAST; q++)
                if (pivot[at[q] + step - 1] < key[q]) at[q] += step;
        for (int q = 0; q < ABREAST; q++) at[q] <<= below;
#endif

        /* WAYS - 1 independent probes a step, then plain halving for the levels left over. */
        int left = below;
        while (left >= LEVELS_PER_STEP) {
            left -= LEVELS_PER_STEP;
#pragma unroll
            for (int q = 0; q < ABREAST; q++) {
                int passed = 0;
#pragma unroll
                for (int w = 1; w < WAYS; w++)
                    passed += entry(table, size, at[q] + (w << left) - 1) < key[q];
                at[q] += passed << left;
            }
        }
        while (left-- > 0)
            for (int q = 0; q < ABREAST; q++)
                if (entry(table, size, at[q] + (1 << left) - 1) < key[q]) at[q] += 1 << left;

        for (int q = 0; q < ABREAST; q++)
            if (first + q * gap < queries) position[first + q * gap] = at[q];
        first += LOCAL_SIZE * ABREAST;
    }
}
