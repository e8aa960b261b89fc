#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "shortlist/handles.h"
#include "shortlist/kernel.h"
#include "shortlist/value.h"

namespace shortlist {

// Later versions add fields at the end of these structs.

// A use of the app's data. The problem leaves out the leading dimensions.
struct Routine {
  cl_command_queue queue;
  Kernel kernel;
  Problem problem = {};
};

struct Padding {
  struct Outcome {
    // By problem key, such as "lda". Allocate with these, and add them to the problem.
    std::map<std::string, int64_t> leading_dimensions;
    double time_ms = 0;
    // 0.05 if this is 5% slower than the routine's own best padding.
    double loss = 0;
  };

  // Each leading dimension is rounded up to a multiple of this many elements.
  uint32_t multiple = 1;
  // One for each routine, in their order.
  std::vector<Outcome> outcomes;
  // Sizes that fall off a cliff, and that no padding suits all routines.
  std::vector<std::string> warnings;
};

}  // namespace shortlist
