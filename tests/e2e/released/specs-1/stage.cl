#include "affine.h"

__kernel void stage(__global REAL* staged, __read_only image2d_t picture, sampler_t edge,
                    __local float* tile, Affine by) {
  const int x = get_global_id(0);
  tile[get_local_id(0)] = read_imagef(picture, edge, (float2)(x + 0.5f, 0.5f)).x;
  staged[x] = by.scale * tile[get_local_id(0)] + by.offset;
}
