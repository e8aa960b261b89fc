// Dimension 0 cuts a block into patches of PATCH_H x PATCH_W, dimension 1 deals out the blocks of
// a block row, and dimension 2 is the block row.

#define ACROSS (BS / PATCH_W)
#define PATCHES (ACROSS * (BS / PATCH_H))

#if PATCH_W == 8
typedef float8 strip;
float strip_dot(strip p, strip q) { return dot(p.lo, q.lo) + dot(p.hi, q.hi); }
#else
#if PATCH_W == 4
typedef float4 strip;
#elif PATCH_W == 2
typedef float2 strip;
#else
typedef float strip;
#endif
float strip_dot(strip p, strip q) { return dot(p, q); }
#endif

__kernel __attribute__((reqd_work_group_size(PATCHES, WAYS, BLOCK_ROWS)))
void bsr_matvec(int block_rows, __global const int *restrict ptr, __global const int *restrict ind,
                __global const strip *restrict blocks, __global const strip *restrict x,
                __global float *restrict y) {
  __local float parts[BLOCK_ROWS][WAYS * ACROSS][BS];
  const int patch = get_local_id(0), way = get_local_id(1), z = get_local_id(2);
  const int px = patch % ACROSS, top = patch / ACROSS * PATCH_H;
  const int brow = get_global_id(2);

  float acc[PATCH_H] = {0};
  if (brow < block_rows) {
    const int begin = ptr[brow] + way, end = ptr[brow + 1];
    __global const strip *entry = blocks + (begin * BS + top) * ACROSS + px;
#if LOOK_AHEAD
    int upcoming = begin < end ? ind[begin] : 0;
#endif
#pragma unroll UNROLL
    for (int b = begin; b < end; b += WAYS) {
#if LOOK_AHEAD
      // The next block's column is fetched while this block is multiplied.
      const int bcol = upcoming;
      upcoming = ind[min(b + WAYS, end - 1)];
#else
      const int bcol = ind[b];
#endif
      const strip xs = x[bcol * ACROSS + px];
      for (int h = 0; h < PATCH_H; h++) acc[h] += strip_dot(entry[h * ACROSS], xs);
      entry += WAYS * BS * ACROSS;
    }
  }

  for (int h = 0; h < PATCH_H; h++) parts[z][way * ACROSS + px][top + h] = acc[h];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (brow >= block_rows) return;

  for (int r = way * PATCHES + patch; r < BS; r += WAYS * PATCHES) {
    float sum = 0;
    for (int p = 0; p < WAYS * ACROSS; p++) sum += parts[z][p][r];
    y[brow * BS + r] = sum;
  }
}
