#include "factor.h"

__kernel void scale(__global float* out, __global const float* in) {
  out[get_global_id(0)] = FACTOR * in[get_global_id(0)];
}
