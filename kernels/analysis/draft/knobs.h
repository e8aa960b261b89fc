#pragma once

#include "kernels/analysis/draft/open_source.h"
#include "kernels/analysis/draft/work_group.h"

namespace shortlist::kernels::analysis {

// What a draft makes of a macro, or of a work-group size that the source leaves free.
struct Knob {
  enum class Role {
    // It picks among branches of the code.
    kSwitch,
    kSize,
    // It seems to change the results, so it is not tuned.
    kProblem,
    // The same, and it is only used with floats.
    kCoefficient
  };
  Role role = Role::kSize;
  // In rising order. The default is among them.
  std::vector<int> values;
  int preferred = 1;
  // What the user should check, if anything.
  std::string doubt;

  bool is_tuned() const { return role == Role::kSwitch || role == Role::kSize; }
};

using Knobs = std::map<std::string, Knob>;

// `multiples` are those that the default config must meet.
Knobs choose_knobs(const std::map<std::string, OpenMacro>& macros, const UsesByMacro& uses,
                   const std::vector<std::vector<GroupSize>>& groups,
                   const std::vector<Multiple>& multiples);

MacroValues default_values(const Knobs& knobs);

// The condition for a spec that a multiple calls for. Absent if it would rule out no config, or
// all.
std::optional<std::string> condition_for(const Multiple& multiple, const Knobs& knobs);

}  // namespace shortlist::kernels::analysis
