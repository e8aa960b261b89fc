#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/worker/backend.h"

namespace shortlist::worker {

// One launch of a kernel in one of the worker's own programs.
class OwnKernel {
 public:
  // The arguments are buffers, and scalars of the kernel's own types.
  template <typename... Arguments>
  OwnKernel(const LoadedProgram& program, const std::string& name, size_t items, size_t group,
            const Arguments&... arguments) {
    v1::PlanLaunch& launch = *plan_.add_launches();
    launch.set_kernel(name);
    launch.add_global(items);
    launch.add_local(group);
    (add(arguments), ...);
    launches_ = program.bind(plan_, buffers_);
  }
  OwnKernel(const OwnKernel&) = delete;
  OwnKernel& operator=(const OwnKernel&) = delete;

  const Launches& launches() const { return *launches_; }

 private:
  v1::PlanArgument& add_argument(const Buffer& buffer) {
    buffers_.push_back(buffer);
    plan_.mutable_launches(0)->add_arguments(plan_.arguments_size());
    return *plan_.add_arguments();
  }
  void add(const Buffer& buffer) { add_argument(buffer).set_kind(v1::Argument::BUFFER); }
  template <typename Scalar>
  void add(const Scalar& value) {
    add_argument(nullptr).set_value(&value, sizeof value);
  }

  v1::Plan plan_;
  std::vector<Buffer> buffers_;
  std::unique_ptr<const Launches> launches_;
};

}  // namespace shortlist::worker
