#pragma once

// From stored records to the rows of the report's tables.

#include <span>

#include "kernels/spec/json.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::cli {

// Those that need a look come first, and all of those are listed. Of the others, the newest are.
kernels::Json choice_rows(std::span<const v1::Choice> choices);

// A group's fastest configs, each with the trial that counts for it, and the chosen ones wherever
// they rank. `choices` are the group's own.
kernels::Json config_rows(const v1::Timings& timings, std::span<const v1::Choice> choices);

}  // namespace shortlist::cli
