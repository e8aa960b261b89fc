#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// The blocks of a cluster pool their shared memory: each holds a part of one private histogram.
extern "C" __global__ void __launch_bounds__(THREADS)
    cluster_histogram(unsigned* counts, const int* __restrict__ samples, int n, int bins) {
  extern __shared__ unsigned part[];
  cg::cluster_group cluster = cg::this_cluster();
  const int rank = cluster.block_rank();
  const int per_block = bins / CLUSTER;

  for (int i = threadIdx.x; i < per_block; i += THREADS) part[i] = 0;
  cluster.sync();

  for (int start = blockIdx.x * THREADS * ITEMS; start < n; start += gridDim.x * THREADS * ITEMS) {
    int bin[ITEMS];
#pragma unroll
    for (int j = 0; j < ITEMS; ++j) {
      const int at = start + (STRIPED ? j * THREADS + threadIdx.x : threadIdx.x * ITEMS + j);
      bin[j] = at < n ? samples[at] : -1;
    }
#pragma unroll
    for (int j = 0; j < ITEMS; ++j) {
      if (bin[j] < 0) continue;
#if CLUSTER == 1
      atomicAdd(&part[bin[j]], 1u);
#else
      unsigned* owner = cluster.map_shared_rank(&part[0], bin[j] % CLUSTER);
      atomicAdd(owner + bin[j] / CLUSTER, 1u);
#endif
    }
  }
  // No block may leave while another can still write to its shared memory.
  cluster.sync();

  for (int i = threadIdx.x; i < per_block; i += THREADS)
    if (part[i] != 0) atomicAdd(&counts[i * CLUSTER + rank], part[i]);
}
