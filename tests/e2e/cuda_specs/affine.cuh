#pragma once

template <typename Number>
  requires(sizeof(Number) == 4)
__device__ Number affine(Number x) {
  return 3 * x + OFFSET;
}
