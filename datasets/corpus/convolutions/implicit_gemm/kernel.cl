// Rows of the product are output pixels, columns are filters, and the depth is (r, s, channel).
#define COLS (BN / TN)
#define ROWS (BM / TM)
#define THREADS (ROWS * COLS)

#if A_BY_DEPTH
#define A(row, d) a_tile[(d) * (BM + A_PAD) + (row)]
#define A_SIZE (BK * (BM + A_PAD))
#else
#define A(row, d) a_tile[(row) * (BK + A_PAD) + (d)]
#define A_SIZE (BM * (BK + A_PAD))
#endif

#if INTERLEAVE
#define ROW(i) (ty + (i) * ROWS)
#define COL(j) (tx + (j) * COLS)
#else
#define ROW(i) (ty * TM + (i))
#define COL(j) (tx * TN + (j))
#endif

typedef struct { int base, y, x; } Patch;

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void implicit_gemm(__global float* out, __global const float* image, __global const float* filter,
                   int pixels, int h, int w, int c, int k, int oh, int ow, int span, int stride) {
  __local float a_tile[A_SIZE];
  __local float b_tile[BK][BN];
  __local Patch patches[BM];
  const int tid = get_local_id(0), tx = tid % COLS, ty = tid / COLS;
  const int m0 = get_group_id(0) * BM, n0 = get_group_id(1) * BN;
  const int depth = span * span * c;

  // Where each pixel's patch starts. Rows past the end repeat the last pixel.
  for (int i = tid; i < BM; i += THREADS) {
    const int m = min(m0 + i, pixels - 1);
    patches[i].base = m / (oh * ow) * h * w * c;
    patches[i].y = m / ow % oh * stride - span / 2;
    patches[i].x = m % ow * stride - span / 2;
  }
  float acc[TM][TN] = {{0.0f}};

  for (int d0 = 0; d0 < depth; d0 += BK) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const int d = d0 + tid % BK;
    const int ch = d % c, s = d / c % span, r = d / c / span;
    for (int i = tid / BK; i < BM; i += THREADS / BK) {
      const int y = patches[i].y + r, x = patches[i].x + s;
      float v = 0.0f;
      if (d < depth && (uint)y < (uint)h && (uint)x < (uint)w)
        v = image[patches[i].base + (y * w + x) * c + ch];
      A(i, tid % BK) = v;
    }
    for (int i = tid; i < BK * BN; i += THREADS) {
      const int row = d0 + i / BN, col = n0 + i % BN;
      b_tile[i / BN][i % BN] = row < depth && col < k ? filter[row * k + col] : 0.0f;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (m0 + ROW(0) < pixels && n0 + COL(0) < k) {
#pragma unroll 8
      for (int e = 0; e < BK; e++) {
        float b[TN];
#pragma unroll
        for (int j = 0; j < TN; j++) b[j] = b_tile[e][COL(j)];
#pragma unroll
        for (int i = 0; i < TM; i++) {
          const float a = A(ROW(i), e);
#pragma unroll
          for (int j = 0; j < TN; j++) acc[i][j] = mad(a, b[j], acc[i][j]);
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < TM; i++)
#pragma unroll
    for (int j = 0; j < TN; j++)
      if (m0 + ROW(i) < pixels && n0 + COL(j) < k)
        out[(m0 + ROW(i)) * k + n0 + COL(j)] = acc[i][j];
}
