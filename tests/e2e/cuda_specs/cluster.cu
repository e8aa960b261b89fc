#include <cooperative_groups.h>

// Each block reads the shared memory of the next in its cluster.
__global__ void pass_on(int* y, int* sizes) {
  __shared__ int own[32];
  const auto cluster = cooperative_groups::this_cluster();
  const int i = blockIdx.x * 32 + threadIdx.x;
  own[threadIdx.x] = i;
  cluster.sync();
  const int rank = cluster.block_rank();
  const int next = (rank + 1) % BLOCKS;
  y[i] = cluster.map_shared_rank(own, next)[threadIdx.x] - 32 * (next - rank) + BUG;
  sizes[i] = cluster.num_blocks() - BLOCKS;
  // No block may end while another reads its memory.
  cluster.sync();
}
