#pragma once

#include "kernels/analysis/draft/launch_inference.h"

namespace shortlist::kernels::analysis {

// A line of a draft's [arguments].
struct DraftedArgument {
  std::string name;
  // What goes between the braces, and what the user should check about it.
  std::string keys;
  std::string doubt;
};

struct DraftedArguments {
  std::vector<DraftedArgument> all;
  // For each kernel, the names of those that it takes.
  std::vector<std::vector<std::string>> passed;
};

// The kernels are taken to run in order, and to share the arguments that they name alike. There is
// a launch for each kernel. Throws BadInput for an argument that a spec cannot give.
DraftedArguments draft_arguments(const Survey& survey, const std::vector<InferredLaunch>& launches);

}  // namespace shortlist::kernels::analysis
