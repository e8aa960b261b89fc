#pragma once

#include "shortlist/v1/choice.pb.h"

namespace shortlist::kernels {

// Ends the plan with a launch that copies one of its buffers to another, as far as the shorter
// goes, and adds that kernel to its source. `to` and `from` are indexes into its arguments.
void append_copy(int to, int from, v1::Plan& plan);

}  // namespace shortlist::kernels
