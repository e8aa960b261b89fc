#define BINS 768 /* red, then green, then blue */

#if COPY_MINOR
#define SLOT(copy, bin) ((bin) * COPIES + (copy))
#else
#define SLOT(copy, bin) ((copy) * BINS + (bin))
#endif
#define COUNT(channel, value) atomic_inc(&counts[SLOT(copy, (channel) * 256 + (value))])

/* The four bytes of a word whose first byte belongs to channel c. */
#define COUNT_WORD(c, w)                      \
    do {                                      \
        COUNT((c) % 3, (w) & 255);            \
        COUNT((c + 1) % 3, (w) >> 8 & 255);   \
        COUNT((c + 2) % 3, (w) >> 16 & 255);  \
        COUNT((c) % 3, (w) >> 24);            \
    } while (0)

__kernel void count_rgb(__global uint *hist, __global uint *partial,
                        __global const uchar *image, uint pixels)
{
    __local uint counts[BINS * COPIES];
    const uint lid = get_local_id(0), copy = lid % COPIES;
    for (uint b = lid; b < BINS * COPIES; b += WG)
        counts[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint loads = pixels / PIXELS_PER_LOAD;
#if CHUNKED
    /* Each work-item walks its own stretch of the image. */
    const uint share = (loads + get_global_size(0) - 1) / get_global_size(0);
    const uint begin = get_global_id(0) * share, end = min(begin + share, loads), step = 1;
#else
    const uint begin = get_global_id(0), end = loads, step = get_global_size(0);
#endif
    for (uint i = begin; i < end; i += step) {
#pragma unroll
        for (uint k = 0; k < 3; k++) {
#if PIXELS_PER_LOAD == 16
            const uint4 v = ((__global const uint4 *)image)[3 * i + k];
            COUNT_WORD(k, v.x);
            COUNT_WORD(k + 1, v.y);
            COUNT_WORD(k + 2, v.z);
            COUNT_WORD(k, v.w);
#elif PIXELS_PER_LOAD == 4
            const uint v = ((__global const uint *)image)[3 * i + k];
            COUNT_WORD(k, v);
#else
            COUNT(k, image[3 * i + k]);
#endif
        }
    }

    /* The pixels that do not fill a load. */
    const uint rest = 3 * loads * PIXELS_PER_LOAD + get_global_id(0);
    if (rest < 3 * pixels)
        COUNT(rest % 3, image[rest]);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint b = lid; b < BINS; b += WG) {
        uint sum = 0;
        for (uint c = 0; c < COPIES; c++)
            sum += counts[SLOT(c, b)];
#if SECOND_PASS
        partial[get_group_id(0) * BINS + b] = sum;
#else
        atomic_add(&hist[b], sum);
#endif
    }
}

__kernel void add_partials(__global uint *hist, __global const uint *partial, uint groups)
{
    const uint bin = get_global_id(0);
    uint sum = 0;
    for (uint g = get_global_id(1); g < groups; g += get_global_size(1))
        sum += partial[g * BINS + bin];
    atomic_add(&hist[bin], sum);
}
