// PLANAR keeps the real and imaginary parts of a tile apart. THREE_MULT trades one of the four
// real products for a third accumulator. ADJACENT gives a work-item neighbouring outputs.

enum { TILE_M = WG_Y * RY, TILE_N = WG_X * RX };

typedef struct {
    float re, im, mixed;
} accumulator;

void accumulate(accumulator *s, float2 u, float2 v) {
    if (THREE_MULT) {
        s->re += u.x * v.x;
        s->im += u.y * v.y;
        s->mixed += (u.x - u.y) * (v.x + v.y);
    } else {
        s->re = s->re + u.x * v.x + u.y * v.y;
        s->im = s->im + u.x * v.y - u.y * v.x;
    }
}

float2 result(const accumulator *s) {
    return THREE_MULT ? (float2)(s->re + s->im, s->mixed - s->re + s->im) : (float2)(s->re, s->im);
}

float2 tile_at(__local const float2 *tile, int width, int e) {
    __local const float *parts = (__local const float *)tile;
    return PLANAR ? (float2)(parts[e], parts[DEPTH * width + e]) : tile[e];
}

void stage(__local float2 *tile, int width, __global const float2 *src, int rows, int cols,
           int row0, int col0) {
    __local float *parts = (__local float *)tile;
    for (int e = get_local_id(1) * WG_X + get_local_id(0); e < DEPTH * width; e += WG_X * WG_Y) {
        const int row = row0 + e / width, col = col0 + e % width;
        float2 z = 0.0f;
        if (row < rows && col < cols) z = src[row * cols + col];
        if (PLANAR) {
            parts[e] = z.x;
            parts[DEPTH * width + e] = z.y;
        } else {
            tile[e] = z;
        }
    }
}

__kernel void cgemm_hn(__global const float2 *a, __global const float2 *b, __global float2 *c,
                       int m, int n, int k) {
    __local float2 a_tile[DEPTH * TILE_M], b_tile[DEPTH * TILE_N];
    const int m0 = get_group_id(1) * TILE_M, n0 = get_group_id(0) * TILE_N;
    const int x0 = get_local_id(0) * (ADJACENT ? RX : 1), dx = ADJACENT ? 1 : WG_X;
    const int y0 = get_local_id(1) * (ADJACENT ? RY : 1), dy = ADJACENT ? 1 : WG_Y;

    accumulator sums[RY][RX];
    for (int i = 0; i < RY; i++)
        for (int j = 0; j < RX; j++) sums[i][j].re = sums[i][j].im = sums[i][j].mixed = 0.0f;

    for (int k0 = 0; k0 < k; k0 += DEPTH) {
        stage(a_tile, TILE_M, a, k, m, k0, m0);
        stage(b_tile, TILE_N, b, k, n, k0, n0);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int p = 0; p < DEPTH; p++) {
            float2 v[RX];
            #pragma unroll
            for (int j = 0; j < RX; j++) v[j] = tile_at(b_tile, TILE_N, p * TILE_N + x0 + j * dx);
            #pragma unroll
            for (int i = 0; i < RY; i++) {
                const float2 u = tile_at(a_tile, TILE_M, p * TILE_M + y0 + i * dy);
                #pragma unroll
                for (int j = 0; j < RX; j++) accumulate(&sums[i][j], u, v[j]);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    #pragma unroll
    for (int i = 0; i < RY; i++) {
        #pragma unroll
        for (int j = 0; j < RX; j++) {
            const int row = m0 + y0 + i * dy, col = n0 + x0 + j * dx;
            if (row < m && col < n) c[row * n + col] = result(&sums[i][j]);
        }
    }
}
