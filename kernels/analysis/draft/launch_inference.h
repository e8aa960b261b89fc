#pragma once

#include <string>
#include <vector>

#include "kernels/analysis/draft/open_source.h"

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
    bool is_read = false;
    bool is_written = false;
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
  // One for each of the kernel's parameters.
  std::vector<Use> uses;
  std::vector<Size> problem;
  // The source's, and those for the work-group's size.
  Knobs knobs;
  // Why all this rests on the signature alone, if it does.
  std::string failure;
};

InferredLaunch infer_launch(const OpenSource& source, const Function& kernel);

}  // namespace shortlist::kernels::analysis
