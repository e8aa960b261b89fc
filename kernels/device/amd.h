#pragma once

#include <CL/cl.h>

#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels {

// Completes and corrects the profile of a device that has cl_amd_device_attribute_query.
void add_amd(cl_device_id device, v1::Device& profile);

}  // namespace shortlist::kernels
