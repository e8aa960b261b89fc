#pragma once

#include "kernels/analysis/draft/knobs.h"

namespace shortlist::kernels::analysis {

// All that the readings of a source show about some of its kernels.
struct Survey {
  struct Parameter {
    std::string name;
    // As in the default config, and as in each reading. Those that lack it are left out.
    const Type* type = nullptr;
    std::vector<const Type*> types;
    // The condition on which the kernel takes it, or empty if it always does.
    std::string when;
  };
  struct Kernel {
    std::string name;
    // As in the default config.
    const Program* program = nullptr;
    const Function* function = nullptr;
    std::vector<Parameter> parameters;
    KernelEvidence evidence;
    std::vector<GroupSize> group;
  };

  std::vector<Kernel> kernels;
  UsesByMacro uses;
  Knobs knobs;
  // The knobs that bear on these kernels. The others are only needed for the source to compile.
  std::set<std::string> relevant;
  std::vector<std::string> conditions;
  // The flags that leave the kernels' arguments as they are.
  std::vector<std::string> flags;
};

// Of the kernel of that name, or of all if it is empty. It points into `source`, which it leaves as
// read at the knobs' defaults. Throws AnalysisError.
Survey survey_source(OpenSource& source, const std::string& kernel);

// The kernels of a program that have a body, in order.
std::vector<std::string> kernel_names(const Program& program);

}  // namespace shortlist::kernels::analysis
