// Counts the pairs i < j that are closer than half the box, in bins of width 2.
// A work-group pairs threads * own points i with span points j.

static inline int nearest_image(int d)
{
    return ((d + BOX / 2) & (BOX - 1)) - BOX / 2;
}

__kernel void pair_histogram(__global uint *hist, __global const short4 *point, const int n,
                             __local uint *bins)
{
    const int t = get_local_id(0);
    const int i0 = get_group_id(0) * threads * own;
    const int j0 = get_group_id(1) * span;
    // Groups below the diagonal have nothing to do.
    if (j0 + span <= i0)
        return;
    const int count = min(span, n - j0);

    for (int b = t; b < NBINS * replicas; b += threads)
        bins[b] = 0;
#if cache_span
    __local int4 others[span];
    for (int j = t; j < count; j += threads)
        others[j] = convert_int4(point[j0 + j]);
#endif
    int4 mine[own];
    for (int k = 0; k < own; k++)
        mine[k] = convert_int4(point[min(i0 + k * threads + t, n - 1)]);
    barrier(CLK_LOCAL_MEM_FENCE);

    __local uint *my_bins = bins + t % replicas;
    if (i0 + t < j0 + count) {
        #pragma unroll inner_unroll
        for (int j = 0; j < count; j++) {
#if cache_span
            const int4 q = others[j];
#else
            const int4 q = convert_int4(point[j0 + j]);
#endif
            #pragma unroll
            for (int k = 0; k < own; k++) {
                const int dx = nearest_image(q.x - mine[k].x);
                const int dy = nearest_image(q.y - mine[k].y);
                const int dz = nearest_image(q.z - mine[k].z);
                const int r2 = dx * dx + dy * dy + dz * dz;
                // The added half keeps the root clear of whole numbers.
                if (r2 < BOX * BOX / 4 && i0 + k * threads + t < j0 + j)
                    atomic_inc(my_bins + (int)sqrt(r2 + 0.5f) / 2 * replicas);
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int b = t; b < NBINS; b += threads) {
        uint total = 0;
        for (int r = 0; r < replicas; r++)
            total += bins[b * replicas + (r + t) % replicas];
        if (total)
            atomic_add(hist + b, total);
    }
}
