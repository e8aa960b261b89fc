#pragma once

#include "kernels/analysis/draft/evidence.h"

namespace shortlist::kernels::analysis {

// The size of a kernel's work-group along one axis.
struct GroupSize {
  enum class Basis {
    kRequired,
    // The code's indexing, or a macro's name, suggests it.
    kSuggested,
    // The code seems to take any size, so this is a new parameter.
    kFree
  };
  Polynomial size;
  Basis basis = Basis::kSuggested;
};

// One for each axis of the launch. `uses` must have an entry for each macro of the source.
std::vector<GroupSize> infer_work_group(const KernelEvidence& evidence, const UsesByMacro& uses);

bool is_named_as_group(const std::string& macro);

}  // namespace shortlist::kernels::analysis
