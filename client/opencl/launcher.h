#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/core/launcher.h"
#include "client/opencl/host_memory.h"
#include "client/opencl/opencl.h"
#include "shortlist/plan.h"

namespace shortlist::client::opencl {

struct Program final : client::Program {
  Owned<cl_program> handle;
  // Enough for a buffer whose alignment the plan does not give.
  size_t alignment_bound = 1;
};

// Enqueues a choice's launches. An argument is bound again only when it changes, so that a launch
// makes as few OpenCL calls as it can.
class Launcher final : public client::Launcher {
 public:
  // The queue must outlast it.
  Launcher(const CommandQueue& queue, Built choice);

  // It may give an event that was not asked for.
  Event launch(std::span<const cl_mem> given, std::span<const cl_event> wait_for, bool with_event);

 private:
  struct Step {
    const v1::PlanLaunch* launch;
    Owned<cl_kernel> kernel;
    std::vector<size_t> global;
    std::vector<size_t> local;
  };
  // A place where an argument is passed.
  struct Use {
    cl_kernel kernel;
    cl_uint position;
  };
  struct Slot {
    const v1::PlanArgument* argument;
    std::vector<Use> uses;
  };

  static void bind(const Slot& slot, size_t size, const void* value);
  void bind_own(const Slot& slot);
  void on_scalar_change(int argument) override;
  // Checks and binds those that are new, or copies of them.
  AlignedCopies bind_memories(std::span<const cl_mem> given);
  Event enqueue(const Step& step, std::span<const cl_event> wait_for, bool with_event) const;
  Event launch_in_order(std::span<const cl_event> wait_for, bool with_event) const;
  Event launch_out_of_order(std::span<const cl_event> wait_for);

  const CommandQueue& queue_;
  const Program& program_;
  std::vector<Step> steps_;
  // One for each of the plan's arguments.
  std::vector<Slot> slots_;
  // For each of memories(), what is checked and bound, or null. It holds while count_releases()
  // stays at `releases_`.
  std::vector<cl_mem> bound_;
  uint64_t releases_ = 0;
  std::vector<Owned<cl_mem>> scratch_;
  std::vector<Owned<cl_sampler>> samplers_;

  // On an out-of-order queue, the last work that may use the scratch buffers.
  Event scratch_free_;
};

}  // namespace shortlist::client::opencl
