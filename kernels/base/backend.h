#pragma once

#include <string>
#include <string_view>

#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels {

// As specs and device files have it: "opencl" or "cuda".
std::string backend_name(v1::Backend backend);
// For people: "OpenCL" or "CUDA".
std::string backend_title(v1::Backend backend);
// In any case of letters. Throws BadInput for a name that is no back end's.
v1::Backend parse_backend(std::string_view name);
v1::Backend backend_of(const v1::Device& device);

}  // namespace shortlist::kernels
