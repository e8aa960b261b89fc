// Each z-slice of a work-group multiplies one pair of matrices.

#define NX (SIDE / COLS)
#define NY (SIDE / ROWS)

kernel void batched_matmul(global const float* a, global const float* b, global float* c,
                           int batch, int k) {
  const int x = get_local_id(0), y = get_local_id(1), z = get_local_id(2);
  const int lane = y * NX + x;
  // Slices past the end redo the last product, so that they reach the barriers.
  const int mat = min((int)get_global_id(2), batch - 1);
  a += mat * SIDE * k;
  b += mat * k * SIDE;

#if STAGE_A
  local float sa[MATS][SIDE][KSTEP + PAD];
#endif
#if STAGE_B
  local float sb[MATS][KSTEP * SIDE];
#endif
  float sum[ROWS][COLS] = {{0.0f}};

  for (int base = 0; base < k; base += KSTEP) {
    const int left = k - base;
#if STAGE_A
    for (int e = lane; e < SIDE * KSTEP; e += NX * NY) {
      const int r = e / KSTEP, p = e % KSTEP;
      if (p < left) sa[z][r][p] = a[r * k + base + p];
    }
#endif
#if STAGE_B
    for (int e = lane; e < KSTEP * SIDE; e += NX * NY)
      if (e < left * SIDE) sb[z][e] = b[base * SIDE + e];
#endif
#if STAGE_A || STAGE_B
    barrier(CLK_LOCAL_MEM_FENCE);
#endif

#pragma unroll
    for (int p = 0; p < KSTEP; ++p) {
      if (p < left) {
        float bv[COLS];
        for (int j = 0; j < COLS; ++j) {
#if STAGE_B
          bv[j] = sb[z][p * SIDE + x * COLS + j];
#else
          bv[j] = b[(base + p) * SIDE + x * COLS + j];
#endif
        }
        for (int i = 0; i < ROWS; ++i) {
#if STAGE_A
          const float av = sa[z][y + i * NY][p];
#else
          const float av = a[(y + i * NY) * k + base + p];
#endif
          for (int j = 0; j < COLS; ++j) sum[i][j] += av * bv[j];
        }
      }
    }
#if STAGE_A || STAGE_B
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
  }

  if (get_global_id(2) >= batch) return;
  for (int i = 0; i < ROWS; ++i)
    for (int j = 0; j < COLS; ++j)
      c[(mat * SIDE + y + i * NY) * SIDE + x * COLS + j] = sum[i][j];
}
