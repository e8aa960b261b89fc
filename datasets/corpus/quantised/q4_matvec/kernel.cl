// A weight is scale * (nibble - 8), eight to a word. A team of ROW_LANES work-items computes ROWS
// rows, each lane taking a piece of WORDS words at a time.
#define PIECE (8 * WORDS)
// X_STAGE 1 stages x as it is, and 2 adds a gap after each lane's piece.
#define PITCH (PIECE + (X_STAGE == 2))

#if WORDS == 4
typedef uint4 piece_t;
#define UNPACK(p) {p.x, p.y, p.z, p.w}
#elif WORDS == 2
typedef uint2 piece_t;
#define UNPACK(p) {p.x, p.y}
#else
typedef uint piece_t;
#define UNPACK(p) {p}
#endif

__kernel void q4_matvec(__global float * y, __global const piece_t * quants,
                        __global const half * scales, __global const float * x,
                        int rows, int cols) {
    __local float sums[TEAMS][ROWS][ROW_LANES];
#if X_STAGE
    __local float xs[ROW_LANES * PITCH];
#endif
    const int lane = get_local_id(0), team = get_local_id(1);
    const int row0 = get_global_id(1) * ROWS;
    const int pieces = cols / PIECE;
    float acc[ROWS] = {0.0f};

    for (int p0 = 0; p0 < pieces; p0 += ROW_LANES) {
        const int p = p0 + lane;
#if X_STAGE
        const int count = min(ROW_LANES, pieces - p0) * PIECE;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = team * ROW_LANES + lane; i < count; i += ROW_LANES * TEAMS) {
            xs[i / PIECE * PITCH + i % PIECE] = x[p0 * PIECE + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        if (p < pieces && row0 < rows) {
            float xr[PIECE], x_sum = 0.0f;
#pragma unroll
            for (int i = 0; i < PIECE; ++i) {
#if X_STAGE
                xr[i] = xs[lane * PITCH + i];
#else
                xr[i] = x[p * PIECE + i];
#endif
                x_sum += xr[i];
            }
#pragma unroll
            for (int r = 0; r < ROWS; ++r) {
                const int at = min(row0 + r, rows - 1) * pieces + p;
                const piece_t piece = quants[at];
                const uint words[WORDS] = UNPACK(piece);
                // The offset of 8 comes off every nibble, or once off the whole piece.
                float s = FOLD_OFFSET ? -8.0f * x_sum : 0.0f;
#pragma unroll
                for (int i = 0; i < PIECE; ++i) {
                    const int nibble = (words[i / 8] >> (i % 8 * 4)) & 0xF;
                    s += xr[i] * (FOLD_OFFSET ? nibble : nibble - 8);
                }
                acc[r] += s * vload_half(at / (4 / WORDS), scales);
            }
        }
    }

    for (int r = 0; r < ROWS; ++r) sums[team][r][lane] = acc[r];
    for (int s = ROW_LANES / 2; s > 0; s >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < s) {
            for (int r = 0; r < ROWS; ++r) sums[team][r][lane] += sums[team][r][lane + s];
        }
    }
    if (lane == 0) {
        for (int r = 0; r < ROWS && row0 + r < rows; ++r) y[row0 + r] = sums[team][r][0];
    }
}
