#pragma once

#include "client/core/live_plan.h"
#include "client/python/native/handle.h"

namespace shortlist::python {

// What `tune` hands to a Launcher.
struct Tuned {
  Handle handle;
  std::shared_ptr<const client::Definition> kernel;
  // As the app gave it.
  Problem problem;
  std::shared_ptr<client::LivePlan> plan;
};

// For a CUDA stream it reads the calling thread's context.
std::unique_ptr<const client::Queue> to_queue(const Handle& handle);

}  // namespace shortlist::python
