#pragma once

// What it takes to read a plan's source as its device's compiler would.

#include "kernels/analysis/parser/parse_cache.h"
#include "shortlist/v1/choice.pb.h"
#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels::analysis {

// Those that its build options define. In CUDA, more give the device's architecture and the
// kernels' names, with a macro for each number among their template arguments.
Macros macros_of(const v1::Plan& plan, const v1::Device& device);

// Preprocessing is most of the cost, and a kernel's tasks have their programs in common.
ParseCache& cache_for(v1::Backend backend, const v1::Device& device);

// In a program that was parsed with the plan's macros. Null if it has none of that name.
const Function* find_kernel(const Program& program, const v1::Plan& plan,
                            const v1::PlanLaunch& launch);

}  // namespace shortlist::kernels::analysis
