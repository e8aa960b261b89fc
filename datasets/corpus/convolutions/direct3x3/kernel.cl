// A work-item computes PX neighbouring pixels of KT output channels.
#define TILE_W (TX * PX + 2)
#define TILE_H (TY + 2)

__kernel __attribute__((reqd_work_group_size(TX, TY, 1)))
void conv3x3(__global float* restrict out, __global const float* restrict image,
             __global const float* restrict weights, __global const float* restrict bias,
             int c, int k, int h, int w) {
  __local float tile[CSTEP][TILE_H][TILE_W + PAD];
#if STAGE_WEIGHTS
  __local float taps[CSTEP][9][KT];
#endif
  const int tx = get_local_id(0), ty = get_local_id(1), tid = ty * TX + tx;
  const int x0 = get_group_id(0) * TX * PX, y0 = get_group_id(1) * TY;
  const int k_blocks = (k + KT - 1) / KT;
  const int sample = (int)get_group_id(2) / k_blocks;
  const int k0 = (int)get_group_id(2) % k_blocks * KT;

  float acc[KT][PX];
  for (int j = 0; j < KT; j++)
    for (int p = 0; p < PX; p++) acc[j][p] = 0.0f;

  for (int c0 = 0; c0 < c; c0 += CSTEP) {
    const int depth = min(CSTEP, c - c0);
    for (int i = tid; i < depth * TILE_H * TILE_W; i += TX * TY) {
      const int col = i % TILE_W, row = i / TILE_W % TILE_H, ch = i / (TILE_W * TILE_H);
      const int x = x0 + col - 1, y = y0 + row - 1;
      const bool inside = x >= 0 && x < w && y >= 0 && y < h;
      tile[ch][row][col] = inside ? image[((sample * c + c0 + ch) * h + y) * w + x] : 0.0f;
    }
#if STAGE_WEIGHTS
    for (int i = tid; i < depth * 9 * KT; i += TX * TY) {
      const int j = i % KT, t = i / KT;
      taps[t / 9][t % 9][j] = weights[(min(k0 + j, k - 1) * c + c0) * 9 + t];
    }
#endif
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
    for (int ch = 0; ch < depth; ch++) {
#pragma unroll
      for (int r = 0; r < 3; r++) {
        float line[PX + 2];
#pragma unroll
        for (int p = 0; p < PX + 2; p++) line[p] = tile[ch][ty + r][tx * PX + p];
#pragma unroll
        for (int s = 0; s < 3; s++) {
#pragma unroll
          for (int j = 0; j < KT; j++) {
#if STAGE_WEIGHTS
            const float f = taps[ch][r * 3 + s][j];
#else
            const float f = weights[(min(k0 + j, k - 1) * c + c0 + ch) * 9 + r * 3 + s];
#endif
#pragma unroll
            for (int p = 0; p < PX; p++) acc[j][p] += f * line[p + s];
          }
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  const int y = y0 + ty;
#pragma unroll
  for (int j = 0; j < KT; j++) {
#pragma unroll
    for (int p = 0; p < PX; p++) {
      const int x = x0 + tx * PX + p;
      if (k0 + j < k && y < h && x < w)
        out[((sample * k + k0 + j) * h + y) * w + x] = fmax(acc[j][p] + bias[k0 + j], 0.0f);
    }
  }
}
