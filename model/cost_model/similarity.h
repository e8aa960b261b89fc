#pragma once

// How much one group's timings say about another's, from 1 for the same down towards 0.

#include "kernels/base/value.h"
#include "shortlist/v1/device.pb.h"

namespace shortlist::model {

double similarity(const v1::Device& one, const v1::Device& other);
// Size by size, so that 1 x 4096 is not taken for 64 x 64.
double similarity(const kernels::Problem& one, const kernels::Problem& other);

}  // namespace shortlist::model
