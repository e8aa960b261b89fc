#pragma once

// Plans on an app's CUDA streams.

#include <memory>
#include <optional>
#include <span>

#include "client/core/live_plan.h"
#include "shortlist/cuda_plan.h"

namespace shortlist::client::cuda {

// The null, legacy and per-thread streams are those of the calling thread's context. If it has
// none, or `device` gives an ordinal, they are those of that device's or the first's primary one.
std::unique_ptr<const Queue> wrap(CUstream_st* stream, std::optional<int> device = {});

// As CudaPlan::launch, on the plan's own stream unless one is given. With no misaligned buffer it
// allocates nothing.
void launch(LivePlan& plan, std::span<const DevicePointer> buffers,
            std::optional<CUstream_st*> stream = {});

}  // namespace shortlist::client::cuda
