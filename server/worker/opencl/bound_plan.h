#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "server/worker/opencl/device_memory.h"

namespace shortlist::worker {

// A config cannot be launched as its plan says. The context is still sound.
class LaunchError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A plan's kernels with their arguments set, and its scratch buffers.
class BoundPlan {
 public:
  struct Run {
    cl::Event first;
    cl::Event last;
  };

  // `memories` are the problem's, by name. It shares the scratch buffers of `earlier` that have the
  // names of its own. This and `enqueue` throw LaunchError.
  BoundPlan(const Context& context, const v1::Plan& plan, const cl::Program& program,
            const std::map<std::string, DeviceMemory>& memories,
            const BoundPlan* earlier = nullptr);

  Run enqueue() const;

  const std::map<std::string, DeviceMemory>& scratch() const { return scratch_; }

 private:
  void set_argument(cl::Kernel& kernel, cl_uint position, const v1::PlanArgument& argument,
                    const std::map<std::string, DeviceMemory>& memories);

  const Context* context_;
  const v1::Plan* plan_;
  std::vector<cl::Kernel> kernels_;
  std::map<std::string, DeviceMemory> scratch_;
  std::vector<cl::Sampler> samplers_;
};

}  // namespace shortlist::worker
