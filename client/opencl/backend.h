#pragma once

// Plans on an app's OpenCL queue.

#include <CL/cl.h>

#include <memory>
#include <span>

#include "client/core/live_plan.h"

namespace shortlist::client::opencl {

// It takes a reference to the queue.
std::unique_ptr<const Queue> wrap(cl_command_queue queue);

// As Plan::launch. The event may be null unless `with_event` is set. With no event and no
// misaligned buffer it allocates nothing, and it checks and sets only the memories that are not the
// last launch's.
Event launch(LivePlan& plan, std::span<const cl_mem> memories, std::span<const cl_event> wait_for,
             bool with_event);

}  // namespace shortlist::client::opencl
