#pragma once

// From stored records to the numbers that the report draws.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "kernels/spec/json.h"
#include "shortlist/v1/choice.pb.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::cli {

// For each kernel and device, the geometric mean of its choices' speed-ups over the default.
kernels::Json speed_ups(std::span<const v1::Choice> choices);

// By the id of their group.
using ChoicesByGroup = std::map<std::string, std::vector<v1::Choice>>;

// Of one kernel on one device, oldest first. Its size is bounded, whatever the number of trials.
kernels::Json summarise(std::span<const v1::Timings* const> groups, const ChoicesByGroup& choices);

}  // namespace shortlist::cli
