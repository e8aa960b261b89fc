#pragma once

#include <span>

#include "kernels/analysis/counting/launch_counts.h"
#include "kernels/analysis/interpreter/trace.h"

namespace shortlist::kernels::analysis {

// `argument_bytes` has the size of each of the kernel's buffers, by parameter.
LaunchCounts count_launch(Trace trace, const Launch& launch, std::span<const double> argument_bytes,
                          const MemoryLayout& layout);

}  // namespace shortlist::kernels::analysis
