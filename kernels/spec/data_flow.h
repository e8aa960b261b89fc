#pragma once

// How data passes between a spec's buffers, and from its reference to its check.

#include "shortlist/v1/spec.pb.h"

namespace shortlist::kernels {

// Throws SpecError if a buffer would be read before anything has made its contents, or if a name
// could mean either of two buffers.
void check_data_flow(const v1::Spec& spec);

// Whether the reference kernels take an output of the check, and so stand in for the check too.
bool reference_writes_check(const v1::Spec& spec);

}  // namespace shortlist::kernels
