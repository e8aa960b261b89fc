#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/worker/profiling/device_memory.h"

namespace shortlist::worker {

// A plan's kernels with their arguments set, and its scratch buffers.
class BoundPlan {
 public:
  // `memories` are the problem's, by name. It shares the scratch buffers of `earlier` that have the
  // names of its own. This and `enqueue` throw LaunchError.
  BoundPlan(const Context& context, const v1::Plan& plan, const LoadedProgram& program,
            const std::map<std::string, DeviceMemory>& memories,
            const BoundPlan* earlier = nullptr);

  Launches::Timer enqueue() const { return launches_->enqueue_timed(); }
  void enqueue_untimed() const { launches_->enqueue(); }

  const std::map<std::string, DeviceMemory>& scratch() const { return scratch_; }

 private:
  const Buffer& scratch_for(const Context& context, const v1::PlanArgument& argument);

  std::map<std::string, DeviceMemory> scratch_;
  std::unique_ptr<const Launches> launches_;
};

}  // namespace shortlist::worker
