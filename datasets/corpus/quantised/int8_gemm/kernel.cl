#define TILE_M (THREADS_M * REG_M)
#define TILE_N (THREADS_N * REG_N)

// A staged word holds four values along k, either as they came or already widened.
#if WIDEN
typedef int4 word_t;
#define TO_WORD(v) convert_int4(v)
#else
typedef char4 word_t;
#define TO_WORD(v) (v)
#endif

static inline int dot4(int4 p, int4 q, int sum)
{
    return sum + p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
}

// Copies K_WORDS words of each of `count` rows, with k as the tile's slow axis.
static inline void stage(__local word_t *tile, __global const char4 *src, int first, int count,
                         int rows, int w0, int words)
{
    const int tid = get_local_id(1) * THREADS_N + get_local_id(0);
    for (int i = tid; i < count * K_WORDS; i += THREADS_M * THREADS_N) {
        const int row = i / K_WORDS, w = i % K_WORDS;
        char4 v = (char4)(0);
        if (first + row < rows && w0 + w < words)
            v = src[(first + row) * words + w0 + w];
        tile[w * (count + PAD) + row] = TO_WORD(v);
    }
}

__kernel __attribute__((reqd_work_group_size(THREADS_N, THREADS_M, 1)))
void int8_gemm(__global float *c, __global const char4 *a, __global const char4 *b,
               __global const float *a_scale, __global const float *b_scale, int m, int n, int k)
{
    __local word_t as[BUFFERS][K_WORDS * (TILE_M + PAD)];
    __local word_t bs[BUFFERS][K_WORDS * (TILE_N + PAD)];
    const int tn = get_local_id(0), tm = get_local_id(1);
    const int n0 = get_group_id(0) * TILE_N, m0 = get_group_id(1) * TILE_M;
    const int words = k / 4;
    int acc[REG_M][REG_N] = {{0}};

    stage(as[0], a, m0, TILE_M, m, 0, words);
    stage(bs[0], b, n0, TILE_N, n, 0, words);
    int now = 0;
    for (int w0 = 0; w0 < words; w0 += K_WORDS) {
        barrier(CLK_LOCAL_MEM_FENCE);
#if BUFFERS == 2
        stage(as[now ^ 1], a, m0, TILE_M, m, w0 + K_WORDS, words);
        stage(bs[now ^ 1], b, n0, TILE_N, n, w0 + K_WORDS, words);
#endif
        if (m0 + tm < m) {
#pragma unroll 2
            for (int w = 0; w < K_WORDS; w++) {
                int4 right[REG_N];
#pragma unroll
                for (int j = 0; j < REG_N; j++)
                    right[j] = convert_int4(bs[now][w * (TILE_N + PAD) + j * THREADS_N + tn]);
#pragma unroll
                for (int i = 0; i < REG_M; i++) {
                    const int4 left =
                        convert_int4(as[now][w * (TILE_M + PAD) + i * THREADS_M + tm]);
#pragma unroll
                    for (int j = 0; j < REG_N; j++)
                        acc[i][j] = dot4(left, right[j], acc[i][j]);
                }
            }
        }
#if BUFFERS == 2
        now ^= 1;
#else
        barrier(CLK_LOCAL_MEM_FENCE);
        stage(as[0], a, m0, TILE_M, m, w0 + K_WORDS, words);
        stage(bs[0], b, n0, TILE_N, n, w0 + K_WORDS, words);
#endif
    }

#pragma unroll
    for (int i = 0; i < REG_M; i++) {
#pragma unroll
        for (int j = 0; j < REG_N; j++) {
            const int row = m0 + i * THREADS_M + tm, col = n0 + j * THREADS_N + tn;
            if (row < m && col < n)
                c[row * n + col] = acc[i][j] * a_scale[row] * b_scale[col];
        }
    }
}
