#pragma once

#include <string>
#include <vector>

#include "kernels/analysis/draft/survey.h"

namespace shortlist::kernels::analysis {

// How a kernel seems to be meant to be launched. Sizes are expressions for a spec.
struct InferredLaunch {
  struct Dimension {
    // The problem's extent, and the work-items that cover it.
    std::string size;
    std::string work_items;
    std::string local;
    // Whether the kernel tests its position, so that spare work-items do no harm.
    bool is_guarded = false;
  };
  struct Use {
    bool holds_indexes = false;
    // Whether a work-group or all of them write one element, as in a sum.
    bool is_shared = false;
    double element_bytes = 4;
    std::string elements;
  };
  struct Size {
    std::string name;
    int default_value = 0;
  };

  std::vector<Dimension> dimensions;
  // By name, for the parameters that the kernel has in the default config.
  std::map<std::string, Use> uses;
  std::vector<Size> problem;
  // Why all this rests on the signature alone, if it does.
  std::string failure;
};

InferredLaunch infer_launch(const Survey& survey, const Survey::Kernel& kernel);

}  // namespace shortlist::kernels::analysis
