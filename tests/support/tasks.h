#pragma once

#include <string>

#include "kernels/base/records.h"
#include "kernels/spec/loading/load.h"
#include "kernels/spec/task.h"

namespace shortlist::testing {

// The task of a native spec that needs no source file. `toml` must not have a launch.
inline kernels::Task task_of(const std::string& toml, const kernels::Problem& problem = {},
                             const v1::Device& device = {}) {
  v1::Group group;
  *group.mutable_spec() =
      kernels::load_spec_text(toml + "\n[[launch]]\nkernel = 'k'\nglobal = 1", "// Empty.").spec;
  *group.mutable_problem() = kernels::to_proto(problem);
  *group.mutable_device() = device;
  return kernels::Task(group);
}

}  // namespace shortlist::testing
