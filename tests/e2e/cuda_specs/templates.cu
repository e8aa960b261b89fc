#include <stdint.h>

#include "affine.cuh"

namespace maps {

template <int TILE, typename Number>
__global__ void __launch_bounds__(BLOCK) apply(Number* y, const Number* x, uint32_t n) {
  const uint32_t first = (blockIdx.x * BLOCK + threadIdx.x) * TILE;
  for (uint32_t i = first; i < first + TILE && i < n; ++i) y[i] = affine(x[i]) + BUG;
}

}  // namespace maps
