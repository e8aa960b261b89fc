#pragma OPENCL EXTENSION cl_khr_fp64 : enable

static inline double4 powers(double x) {
    const double x2 = x * x;
    return (double4)(x, x2, x2 * x, x2 * x2);
}

// The sums of x, x^2, x^3 and x^4 over one band of rows, for COLS adjacent columns a work-item.
__kernel void power_sums(__global double4* restrict partial, __global const float* restrict data,
                         const int rows, const int cols) {
    const int tx = get_local_id(0), ty = get_local_id(1);
    const int col = get_global_id(0) * COLS;
    const int workers = get_global_size(1), me = get_global_id(1);
#if ROW_BLOCKS
    const int share = (rows + workers - 1) / workers;
    const int first = me * share, last = min(first + share, rows), step = 1;
#else
    const int first = me, last = rows, step = workers;
#endif

    double4 acc[COLS];
    for (int c = 0; c < COLS; c++) acc[c] = 0.0;
    if (col < cols) {
        #pragma unroll UNROLL
        for (int r = first; r < last; r += step) {
            __global const float* p = data + r * cols + col;
#if COLS == 1
            acc[0] += powers(*p);
#elif COLS == 2
            const float2 v = *(__global const float2*)p;
            acc[0] += powers(v.x);
            acc[1] += powers(v.y);
#else
            const float4 v = *(__global const float4*)p;
            acc[0] += powers(v.x);
            acc[1] += powers(v.y);
            acc[2] += powers(v.z);
            acc[3] += powers(v.w);
#endif
        }
    }

#if TY > 1
    // Fold the upper half of the rows onto the lower, until one is left.
    __local double4 upper[TY / 2][COLS][TX];
    for (int h = TY / 2; h >= 1; h /= 2) {
        if (ty >= h && ty < 2 * h)
            for (int c = 0; c < COLS; c++) upper[ty - h][c][tx] = acc[c];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (ty < h)
            for (int c = 0; c < COLS; c++) acc[c] += upper[ty][c][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#endif
    if (ty == 0 && col < cols)
        for (int c = 0; c < COLS; c++) partial[get_group_id(1) * cols + col + c] = acc[c];
}

__kernel void finish(__global double4* stats, __global const double4* partial, const int rows,
                     const int cols, const int bands) {
    __local double4 shares[FINISH_TY][32];
    const int col = get_global_id(0), tx = get_local_id(0), ty = get_local_id(1);
    double4 s = 0.0;
    if (col < cols)
        for (int b = ty; b < bands; b += FINISH_TY) s += partial[b * cols + col];
    shares[ty][tx] = s;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ty > 0 || col >= cols) return;

    for (int k = 1; k < FINISH_TY; k++) s += shares[k][tx];
    s /= (double)rows;
    const double mean = s.x, mean2 = mean * mean, var = s.y - mean2;
    const double m3 = s.z - mean * (3.0 * s.y - 2.0 * mean2);
    const double m4 = s.w - 4.0 * mean * s.z + mean2 * (6.0 * s.y - 3.0 * mean2);
    stats[col] = (double4)(mean, var, m3 / (var * sqrt(var)), m4 / (var * var));
}
