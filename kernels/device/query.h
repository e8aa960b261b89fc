#pragma once

#include <CL/cl.h>

#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels {

// What the driver says of a device. The daemon and an app get the same profile of the same device.
v1::Device query_device(cl_device_id device);

}  // namespace shortlist::kernels
