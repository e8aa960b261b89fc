#pragma once

// What it takes to read a plan's source as its device's compiler would.

#include <string_view>

#include "kernels/analysis/parser/parse_cache.h"
#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels::analysis {

// Those that a program's build options define.
Macros macros_of(std::string_view options);

// Preprocessing is most of the cost, and a kernel's tasks have their programs in common.
ParseCache& cache_for(const v1::Device& device);

}  // namespace shortlist::kernels::analysis
