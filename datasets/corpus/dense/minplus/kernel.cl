// A work-item keeps a strip of STRIP rows by VEC columns and streams the rows of b past it.
// The third dimension of the launch splits the range of p.

#if VEC == 4
typedef int4 cost_t;
#elif VEC == 2
typedef int2 cost_t;
#else
typedef int cost_t;
#endif

__kernel void min_plus(__global const int* restrict a, __global const cost_t* restrict b,
                       __global cost_t* restrict out, const int m, const int n, const int k)
{
    const int cols = n / VEC;
    const int col = get_global_id(0);
    const int top = get_global_id(1) * STRIP;
    const int share = (k + SPLIT - 1) / SPLIT;
    const int first = min((int)get_global_id(2) * share, k);
    const int last = min(first + share, k);
    __global const cost_t* bp = b + first * cols + min(col, cols - 1);

    cost_t best[STRIP];
    for (int r = 0; r < STRIP; ++r)
        best[r] = (cost_t)(INT_MAX);

#if A_TILE
    __local int tile[LY][STRIP][A_TILE];
    const int ly = get_local_id(1);
    for (int p0 = first; p0 < last; p0 += A_TILE)
    {
        const int steps = min(A_TILE, last - p0);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int e = get_local_id(0); e < STRIP * A_TILE; e += LX)
        {
            const int r = e / A_TILE, p = e % A_TILE;
            if (p < steps)
                tile[ly][r][p] = a[min(top + r, m - 1) * k + p0 + p];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll UNROLL
        for (int p = 0; p < steps; ++p, bp += cols)
        {
            const cost_t onward = *bp;
            for (int r = 0; r < STRIP; ++r)
                best[r] = min(best[r], tile[ly][r][p] + onward);
        }
    }
#else
#pragma unroll UNROLL
    for (int p = first; p < last; ++p, bp += cols)
    {
        const cost_t onward = *bp;
        for (int r = 0; r < STRIP; ++r)
            best[r] = min(best[r], a[min(top + r, m - 1) * k + p] + onward);
    }
#endif

    out += get_global_id(2) * m * cols;
    for (int r = 0; r < STRIP; ++r)
        if (col < cols && top + r < m)
            out[(top + r) * cols + col] = best[r];
}

__kernel void merge_parts(__global const cost_t* partial, __global cost_t* c, int m, int n)
{
    const int id = get_global_id(0), count = m * (n / VEC);
    if (id >= count)
        return;
    cost_t best = partial[id];
    for (int s = 1; s < SPLIT; ++s)
        best = min(best, partial[s * count + id]);
    c[id] = best;
}
