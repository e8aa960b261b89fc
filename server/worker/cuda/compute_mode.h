#pragma once

#include "shortlist/v1/device.pb.h"

namespace shortlist::worker {

// Whether it is an NVIDIA card in exclusive-process mode. Only CUDA's driver can tell, but the mode
// holds for OpenCL too.
bool is_exclusive(const v1::Device& device);

}  // namespace shortlist::worker
