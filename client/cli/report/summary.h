#pragma once

// From stored records to the numbers that the report draws.

#include <span>

#include "kernels/spec/json.h"
#include "shortlist/v1/choice.pb.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::cli {

// For each kernel and device, the geometric mean of its choices' speed-ups over the default.
kernels::Json speed_ups(std::span<const v1::Choice> choices);

// Of one kernel on one device, oldest first. Its size is bounded, whatever the number of trials.
kernels::Json summarise(std::span<const v1::Timings* const> groups);

}  // namespace shortlist::cli
