// Fields outside the grid are zero. PULL and PUSH shift a vector by one cell along x.
#if VEC == 1
typedef float vec;
#define PULL(v, after) (after)
#define PUSH(before, v) (before)
#elif VEC == 2
typedef float2 vec;
#define PULL(v, after) (float2)((v).s1, after)
#define PUSH(before, v) (float2)(before, (v).s0)
#elif VEC == 4
typedef float4 vec;
#define PULL(v, after) (float4)((v).s123, after)
#define PUSH(before, v) (float4)(before, (v).s012)
#else
typedef float8 vec;
#define PULL(v, after) (float8)((v).s1234, (v).s567, after)
#define PUSH(before, v) (float8)(before, (v).s012, (v).s3456)
#endif

// A work-item walks down H_ROWS rows and carries ez from one to the next.
kernel void update_h(global vec* hx, global vec* hy, global const vec* ez, global const vec* ch,
                     int nx, int ny) {
    const int cols = nx / VEC;
    const int col = get_global_id(0);
    int row = get_global_id(1) * H_ROWS;
    if (col >= cols || row >= ny) return;

    const int stop = min(row + H_ROWS, ny);
    int i = row * cols + col;
    vec e = ez[i];
    while (row < stop) {
        vec e_down = (vec)(0.0f);
        if (++row < ny) e_down = ez[i + cols];
        const float e_right = col + 1 < cols ? ((global const float*)ez)[(i + 1) * VEC] : 0.0f;
        const vec c = ch[i];
        hx[i] -= c * (e_down - e);
        hy[i] += c * (PULL(e, e_right) - e);
        e = e_down;
        i += cols;
    }
}

// The grid is taken as one long row of vectors.
kernel void update_e(global vec* ez, global const vec* hx, global const vec* hy,
                     global const vec* ca, global const vec* cb, int nx, int ny) {
    const int cols = nx / VEC, total = cols * ny;
    for (int n = 0; n < E_ITEMS; n++) {
        const int i = E_BLOCKED ? get_global_id(0) * E_ITEMS + n
                                : get_global_id(0) + n * get_global_size(0);
        if (i >= total) return;
        vec hx_up = (vec)(0.0f);
        if (i >= cols) hx_up = hx[i - cols];
        const float hy_left = i % cols ? ((global const float*)hy)[i * VEC - 1] : 0.0f;
        const vec h = hy[i];
        ez[i] = ca[i] * ez[i] + cb[i] * ((h - PUSH(hy_left, h)) - (hx[i] - hx_up));
    }
}
