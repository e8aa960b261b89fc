// qweight is [k / 8][n]: a word holds eight rows of one column. With share_weights the group
// expands a tile once into local memory; otherwise each work-item expands its own columns.
#define BLOCK_M (wg_rows * reg_rows)
#define BLOCK_N (wg_cols * reg_cols)

#if x_transposed
#define X_TILE(row, d) x_tile[(d) * (BLOCK_M + 4) + (row)]
#else
#define X_TILE(row, d) x_tile[(row) * k_step + (d)]
#endif

typedef struct {
  uint bits;
  float scale, offset;
} Octet;

Octet fetch(global const uint *qweight, global const float *scales, global const uchar *zeros,
            int row, int col, int n) {
  const int g = row / QUANT_GROUP * n + col;
  Octet o;
  o.bits = qweight[row / 8 * n + col];
  o.scale = scales[g];
  o.offset = -o.scale * zeros[g];
  return o;
}

float expand(uint bits, float scale, float offset, int e) {
  return fma((float)((bits >> (4 * e)) & 15u), scale, offset);
}

kernel void q4_gemm(global float *y, global const float *x, global const uint *qweight,
                    global const float *scales, global const uchar *zeros, int m, int n, int k) {
  local float x_tile[k_step * (BLOCK_M + 4 * x_transposed)];
#if share_weights
  local float w_tile[k_step][BLOCK_N];
#endif
  const int lc = get_local_id(0), lr = get_local_id(1), tid = lr * wg_cols + lc;
  const int col0 = get_group_id(0) * BLOCK_N, row0 = get_group_id(1) * BLOCK_M;
  const bool busy = row0 + lr * reg_rows < m && col0 + lc < n;
  float acc[reg_rows][reg_cols] = {{0.0f}};

  for (int k0 = 0; k0 < k; k0 += k_step) {
    for (int i = tid; i < BLOCK_M * k_step; i += wg_cols * wg_rows) {
      const int row = i / k_step, d = i % k_step;
      X_TILE(row, d) = row0 + row < m ? x[(row0 + row) * k + k0 + d] : 0.0f;
    }
#if share_weights
    for (int i = tid; i < BLOCK_N * k_step / 8; i += wg_cols * wg_rows) {
      const int d = i / BLOCK_N * 8, col = i % BLOCK_N;
      const Octet o = fetch(qweight, scales, zeros, k0 + d, min(col0 + col, n - 1), n);
      for (int e = 0; e < 8; e++) w_tile[d + e][col] = expand(o.bits, o.scale, o.offset, e);
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
    for (int d = 0; busy && d < k_step; d += 8) {
#pragma unroll
      for (int j = 0; j < reg_cols; j++) {
        const int col = j * wg_cols + lc;
#if !share_weights
        const Octet o = fetch(qweight, scales, zeros, k0 + d, min(col0 + col, n - 1), n);
#endif
#pragma unroll
        for (int e = 0; e < 8; e++) {
#if share_weights
          const float weight = w_tile[d + e][col];
#else
          const float weight = expand(o.bits, o.scale, o.offset, e);
#endif
#pragma unroll
          for (int i = 0; i < reg_rows; i++)
            acc[i][j] += X_TILE(lr * reg_rows + i, d + e) * weight;
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

#pragma unroll
  for (int i = 0; i < reg_rows; i++) {
#pragma unroll
    for (int j = 0; j < reg_cols; j++) {
      const int row = row0 + lr * reg_rows + i, col = col0 + j * wg_cols + lc;
      if (row < m && col < n) y[row * n + col] = acc[i][j];
    }
  }
}
