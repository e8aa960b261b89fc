#include <cooperative_groups.h>

namespace cg = cooperative_groups;

namespace sparse {

// A tile of LANES threads takes ROWS rows, one after the other.
template <typename Real, int LANES, int ROWS, int UNROLL, bool STREAM>
__global__ void csr_spmv(Real* __restrict__ y, const int* __restrict__ starts,
                         const int* __restrict__ columns, const Real* __restrict__ values,
                         const Real* __restrict__ x, int rows) {
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<LANES> tile = cg::tiled_partition<LANES>(block);
  const int tiles = blockDim.x / LANES;

#pragma unroll 1
  for (int r = 0; r < ROWS; ++r) {
    const int row = (blockIdx.x * ROWS + r) * tiles + threadIdx.x / LANES;
    if (row >= rows) return;
    const int end = starts[row + 1];
    Real sum = 0;
#pragma unroll UNROLL
    for (int e = starts[row] + tile.thread_rank(); e < end; e += LANES) {
      // The matrix is read once, so it need not push x out of the cache.
      sum += STREAM ? __ldcs(values + e) * x[__ldcs(columns + e)] : values[e] * x[columns[e]];
    }
#pragma unroll
    for (int offset = LANES / 2; offset > 0; offset /= 2) sum += tile.shfl_down(sum, offset);
    if (tile.thread_rank() == 0) y[row] = sum;
  }
}

}  // namespace sparse
