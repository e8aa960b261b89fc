#if vec_width == 4
typedef float4 chans;
#elif vec_width == 2
typedef float2 chans;
#else
typedef float chans;
#endif

// Each work-item owns vec_width channels of an out_rows x out_cols patch. It reads every input
// row once, and adds it to all the output rows that it touches.
kernel void depthwise(global chans *out, global const chans *image, global const chans *filter,
                      int h, int w, int c)
{
    const int cv = c / vec_width;
    const int ch = get_global_id(0);
    const int x0 = get_global_id(1) * out_cols;
    const int bands = (h + out_rows - 1) / out_rows;
    const int y0 = (int)get_global_id(2) % bands * out_rows;
    const int origin = (int)get_global_id(2) / bands * h * w * cv + ch;

#if local_taps
    local chans taps[25][group_c];
    const int lc = get_local_id(0);
    if (ch < cv)
        for (int t = get_local_id(1); t < 25; t += group_x)
            taps[t][lc] = filter[t * cv + ch];
    barrier(CLK_LOCAL_MEM_FENCE);
#define TAP(t) taps[t][lc]
#else
#define TAP(t) filter[(t) * cv + ch]
#endif
    if (ch >= cv || x0 >= w)
        return;

    chans sum[out_rows][out_cols];
    for (int i = 0; i < out_rows; ++i)
        for (int j = 0; j < out_cols; ++j)
            sum[i][j] = (chans)(0.0f);

#if unroll_rows
#pragma unroll
#else
#pragma unroll 1
#endif
    for (int row = 0; row < out_rows + 4; ++row) {
        const int y = y0 + row - 2;
        if (y < 0 || y >= h)
            continue;
        chans line[out_cols + 4];
#pragma unroll
        for (int j = 0; j < out_cols + 4; ++j) {
            const int x = x0 + j - 2;
            line[j] = x >= 0 && x < w ? image[origin + (y * w + x) * cv] : (chans)(0.0f);
        }
#pragma unroll
        for (int i = 0; i < out_rows; ++i) {
            const int r = row - i;
            if (r >= 0 && r < 5) {
#pragma unroll
                for (int s = 0; s < 5; ++s) {
                    const chans f = TAP(r * 5 + s);
#pragma unroll
                    for (int j = 0; j < out_cols; ++j)
                        sum[i][j] += f * line[j + s];
                }
            }
        }
    }

#pragma unroll
    for (int i = 0; i < out_rows; ++i)
#pragma unroll
        for (int j = 0; j < out_cols; ++j)
            if (y0 + i < h && x0 + j < w)
                out[origin + ((y0 + i) * w + x0 + j) * cv] = clamp(sum[i][j], 0.0f, 6.0f);
}
