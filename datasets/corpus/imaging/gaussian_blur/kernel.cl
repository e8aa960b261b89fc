#define TAPS (2 * RADIUS + 1)

// A work-item reads a window of neighbouring pixels once and makes several outputs from it.
__kernel void blurRows(__global float* dst, __global const float* src, __constant float* weights,
                       int width, __local float* tile)
{
    const int groupX = get_group_id(0) * ROW_GROUP * ROW_PIXELS;
    const int offset = get_local_id(0) * ROW_PIXELS;
    src += get_global_id(1) * width;
    dst += get_global_id(1) * width;

#if ROW_LOCAL
    for (int i = get_local_id(0); i < ROW_GROUP * ROW_PIXELS + 2 * RADIUS; i += ROW_GROUP)
        tile[i] = src[clamp(groupX + i - RADIUS, 0, width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    const int x = groupX + offset;
    if (x >= width)
        return;

    float window[ROW_PIXELS + 2 * RADIUS];
#pragma unroll
    for (int i = 0; i < ROW_PIXELS + 2 * RADIUS; i++)
        window[i] = ROW_LOCAL ? tile[offset + i] : src[clamp(x + i - RADIUS, 0, width - 1)];

#pragma unroll
    for (int p = 0; p < ROW_PIXELS; p++) {
        float sum = 0.0f;
#pragma unroll
        for (int t = 0; t < TAPS; t++)
            sum = mad(weights[t], window[p + t], sum);
        if (x + p < width)
            dst[x + p] = sum;
    }
}

// Here each pixel that is read is scattered into the running sums that need it.
__kernel void blurColumns(__global float* dst, __global const float* src,
                          __constant float* weights, int width, int height, __local float* tile)
{
    const int x = get_global_id(0), localX = get_local_id(0);
    const int groupY = get_group_id(1) * COL_H * COL_PIXELS;
    const int offset = get_local_id(1) * COL_PIXELS;

#if COL_LOCAL
    if (x < width)
        for (int j = get_local_id(1); j < COL_H * COL_PIXELS + 2 * RADIUS; j += COL_H)
            tile[j * COL_W + localX] = src[clamp(groupY + j - RADIUS, 0, height - 1) * width + x];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    const int y = groupY + offset;
    if (x >= width || y >= height)
        return;

    float sums[COL_PIXELS] = {0.0f};
#pragma unroll
    for (int j = 0; j < COL_PIXELS + 2 * RADIUS; j++) {
        const float v = COL_LOCAL ? tile[(offset + j) * COL_W + localX]
                                  : src[clamp(y + j - RADIUS, 0, height - 1) * width + x];
#pragma unroll
        for (int p = 0; p < COL_PIXELS; p++)
            if (j - p >= 0 && j - p < TAPS)
                sums[p] = mad(weights[j - p], v, sums[p]);
    }
#pragma unroll
    for (int p = 0; p < COL_PIXELS; p++)
        if (y + p < height)
            dst[(y + p) * width + x] = sums[p];
}
