#pragma once

#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels::cuda {

// What the driver says of a CUdevice. The daemon and an app get the same profile of the same one.
v1::Device query_device(int device);

}  // namespace shortlist::kernels::cuda
