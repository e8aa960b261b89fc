// A group matches BLOCKS neighbouring blocks, whose search windows overlap. The previous frame is
// padded by SEARCH / 2 on every side. A result is SAD << 10 | offset, so ties take the first.
// STAGE 1 keeps the blocks in local memory, and STAGE 2 their window too.
#if WIDE
typedef int staged_t;
#else
typedef uchar staged_t;
#endif

#define WIN_W (16 * BLOCKS + SEARCH)
#define WIN_H (16 + SEARCH)
#define WIN_PITCH (WIN_W + PAD * (WIDE ? 1 : 4))

__kernel void match_blocks(__global uint* best, __global const uchar* frame,
                           __global const uchar* previous, const int blocks_x) {
  const int me = get_local_id(0), slot = get_local_id(1);
  const int bx = get_global_id(1), by = get_global_id(2);
  const int frame_w = 16 * blocks_x, previous_w = frame_w + SEARCH;
  const int x0 = 16 * (bx - slot);
  const bool active = bx < blocks_x;
  __local uint keys[BLOCKS][ATOMIC_MIN ? 1 : SEARCHERS];

#if STAGE >= 1
  __local staged_t blocks[BLOCKS][256];
  if (active)
    for (int i = me; i < 256; i += SEARCHERS)
      blocks[slot][i] = frame[(16 * by + i / 16) * frame_w + 16 * bx + i % 16];
#define CUR(r, c) blocks[slot][16 * (r) + (c)]
#else
#define CUR(r, c) frame[(16 * by + (r)) * frame_w + 16 * bx + (c)]
#endif
#if STAGE == 2
  __local staged_t window[WIN_H][WIN_PITCH];
  for (int i = slot * SEARCHERS + me; i < WIN_H * WIN_W; i += SEARCHERS * BLOCKS) {
    const int r = i / WIN_W, c = i % WIN_W;
    if (x0 + c < previous_w) window[r][c] = previous[(16 * by + r) * previous_w + x0 + c];
  }
#define OLD(r, c) window[r][16 * slot + (c)]
#else
#define OLD(r, c) previous[(16 * by + (r)) * previous_w + 16 * bx + (c)]
#endif
  if (ATOMIC_MIN == 1 && me == 0) keys[slot][0] = UINT_MAX;
  barrier(CLK_LOCAL_MEM_FENCE);

  // CANDS offsets side by side share most of the pixels of each row.
  uint key = UINT_MAX;
  for (int cand = me * CANDS; active && cand < SEARCH * SEARCH; cand += SEARCHERS * CANDS) {
    const int dy = cand / SEARCH, dx = cand % SEARCH;
    uint sad[CANDS] = {0};
#pragma unroll ROW_UNROLL
    for (int r = 0; r < 16; r++) {
      int line[15 + CANDS];
#pragma unroll
      for (int c = 0; c < 15 + CANDS; c++) line[c] = OLD(dy + r, dx + c);
#pragma unroll
      for (int c = 0; c < 16; c++) {
        const int p = CUR(r, c);
#pragma unroll
        for (int k = 0; k < CANDS; k++) sad[k] += abs(p - line[c + k]);
      }
    }
#pragma unroll
    for (int k = 0; k < CANDS; k++) key = min(key, sad[k] << 10 | (uint)(cand + k));
  }

#if ATOMIC_MIN
  atomic_min(&keys[slot][0], key);
#else
  keys[slot][me] = key;
  for (int step = SEARCHERS / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < step) keys[slot][me] = min(keys[slot][me], keys[slot][me + step]);
  }
#endif
  barrier(CLK_LOCAL_MEM_FENCE);
  if (active && me == 0) best[by * blocks_x + bx] = keys[slot][0];
}
