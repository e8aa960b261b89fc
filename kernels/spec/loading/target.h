#pragma once

// What the messages of calls mean, for the daemon and its clients alike.

#include "kernels/spec/task.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::kernels {

// The target's own, or that of the built-in that it names. Throws BadInput.
const v1::Spec& spec_of(const v1::Target& target);

// A request's kernel and problem, bound to a device. Throws BadInput.
Task make_task(const v1::Target& target, const v1::Device& device);

// Those that a padding gave, as problem keys.
Problem leading_dimensions(const v1::PadAdvice::Measurement& measurement);

}  // namespace shortlist::kernels
