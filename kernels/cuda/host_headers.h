#pragma once

#include <utility>
#include <vector>

namespace shortlist::kernels::cuda {

// By name, the text that stands in for the host's headers that kernels commonly include. That of
// `cuda_runtime.h` has what nvcc gives every source.
const std::vector<std::pair<const char*, const char*>>& host_headers();

}  // namespace shortlist::kernels::cuda
