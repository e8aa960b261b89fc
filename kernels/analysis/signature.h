#pragma once

// A plan's arguments, against what its kernels declare once the plan's macros are applied. Any
// thread may call these.

#include "shortlist/v1/choice.pb.h"
#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels {

// Throws BadInput, naming the kernel, the argument and both types, if a kernel would misread an
// argument. It says nothing of a source that cannot be parsed, a kernel that is missing or a wrong
// number of arguments, which the driver reports.
void check_argument_types(const v1::Plan& plan, const v1::Device& device);

// Sets each buffer's `alignment_bytes` to the most that any launch needs, or to 0 if the source
// does not show that. The plan must have its program's source.
void set_alignments(v1::Plan& plan, const v1::Device& device);

}  // namespace shortlist::kernels
