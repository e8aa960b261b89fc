// A work-group computes TS_M x TS_N of C, and a work-item WPT_M x WPT_N of that.

#define DIM_X (TS_N / WPT_N)
#define DIM_Y (TS_M / WPT_M)
#define THREADS (DIM_X * DIM_Y)

#define UNROLLED _Pragma("unroll")
#define REPEAT(v, count) UNROLLED for (int v = 0; v < (count); v++)
#define SHARE(v, count) for (int v = tid * LOAD_WIDTH; v < (count); v += THREADS * LOAD_WIDTH)
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)

#if LOAD_WIDTH == 4
#define VEC float4
#define SPREAD(p, step, v) \
    (p)[0] = (v).x, (p)[step] = (v).y, (p)[2 * (step)] = (v).z, (p)[3 * (step)] = (v).w
#else
#define VEC float
#define SPREAD(p, step, v) (p)[0] = (v)
#endif

#define FETCH(mat, r, q, rows, cols) \
    ((r) < (rows) && (q) < (cols) ? *(__global const VEC *)((mat) + (r) * (cols) + (q)) : (VEC)(0))

// A is transposed on its way in, so both tiles have k as their slow index.
#define LDA (TS_M + PAD_A)
#define AS(buf, kk, r) As[((buf) * TS_K + (kk)) * LDA + (r)]
#define BS(buf, kk, q) Bs[((buf) * TS_K + (kk)) * TS_N + (q)]

#define LOAD_TILES(buf, k0)                                             \
    SHARE(e, TS_M * TS_K) {                                             \
        const VEC v = FETCH(A, row0 + e / TS_K, (k0) + e % TS_K, M, K); \
        SPREAD(&AS(buf, e % TS_K, e / TS_K), LDA, v);                   \
    }                                                                   \
    SHARE(e, TS_K * TS_N) {                                             \
        const VEC v = FETCH(B, (k0) + e / TS_N, col0 + e % TS_N, K, N); \
        SPREAD(&BS(buf, e / TS_N, e % TS_N), 1, v);                     \
    }

#define MULTIPLY(buf)                                                         \
    REPEAT(kk, TS_K) {                                                        \
        float rb[WPT_N];                                                      \
        REPEAT(j, WPT_N) rb[j] = BS(buf, kk, tx + j * DIM_X);                 \
        REPEAT(i, WPT_M) {                                                    \
            const float ra = AS(buf, kk, ty * WPT_M + i);                     \
            REPEAT(j, WPT_N) acc[i][j] += ra * rb[j];                         \
        }                                                                     \
    }

__kernel __attribute__((reqd_work_group_size(DIM_X, DIM_Y, 1)))
void sgemm(const int M, const int N, const int K, const float alpha,
           __global const float *restrict A, __global const float *restrict B,
           __global float *restrict C)
{
    __local float As[BUFFERS * TS_K * LDA];
    __local float Bs[BUFFERS * TS_K * TS_N];
    const int tx = get_local_id(0), ty = get_local_id(1), tid = ty * DIM_X + tx;
    const int row0 = get_group_id(1) * TS_M, col0 = get_group_id(0) * TS_N;

    float acc[WPT_M][WPT_N];
    REPEAT(i, WPT_M) REPEAT(j, WPT_N) acc[i][j] = 0.0f;

#if BUFFERS == 2
    LOAD_TILES(0, 0)
    for (int k0 = 0, cur = 0; k0 < K; k0 += TS_K, cur ^= 1) {
        SYNC();
        if (k0 + TS_K < K) {
            LOAD_TILES(cur ^ 1, k0 + TS_K)
        }
        MULTIPLY(cur)
    }
#else
    for (int k0 = 0; k0 < K; k0 += TS_K) {
        LOAD_TILES(0, k0)
        SYNC();
        MULTIPLY(0)
        SYNC();
    }
#endif

    REPEAT(i, WPT_M) REPEAT(j, WPT_N) {
        const int row = row0 + ty * WPT_M + i, col = col0 + tx + j * DIM_X;
        if (row < M && col < N) C[row * N + col] = alpha * acc[i][j];
    }
}
