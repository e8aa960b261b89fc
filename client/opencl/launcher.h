#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "client/opencl/answer.h"
#include "client/opencl/host_memory.h"
#include "client/opencl/opencl.h"
#include "shortlist/plan.h"

namespace shortlist::client {

// Enqueues a choice's launches. Every argument but the app's memories is bound once, so that a
// launch makes as few OpenCL calls as it can. It is for one thread at a time.
class Launcher {
 public:
  // The queue must outlast it.
  Launcher(const Queue& queue, std::shared_ptr<const BuiltChoice> built);

  Event launch(std::span<const cl_mem> memories, std::span<const cl_event> wait_for);

  bool has_scalar(const std::string& name) const;
  // These throw if there is no such scalar.
  const v1::PlanArgument& scalar(const std::string& name) const;
  void set_scalar(const std::string& name, Bytes value);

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
  const Slot& scalar_slot(const std::string& name) const;
  void check_memories(std::span<const cl_mem> memories) const;
  AlignedCopies copy_misaligned(std::span<const cl_mem> memories) const;
  Event enqueue(const Step& step, std::span<const cl_event> wait_for, bool with_event) const;
  Event launch_in_order(std::span<const cl_event> wait_for) const;
  Event launch_out_of_order(std::span<const cl_event> wait_for);

  const Queue& queue_;
  std::shared_ptr<const BuiltChoice> built_;
  std::vector<Step> steps_;
  std::vector<Slot> app_memories_;
  std::vector<Slot> scalars_;
  std::vector<Owned<cl_mem>> scratch_;
  std::vector<Owned<cl_sampler>> samplers_;

  // On an out-of-order queue, the last work that may use the scratch buffers.
  Event scratch_free_;
};

}  // namespace shortlist::client
