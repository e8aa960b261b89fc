#pragma once

#include <cstdint>

#include "shortlist/v1/calls.pb.h"

namespace shortlist::model {

inline constexpr uint32_t kDefaultTopK = 10;
// Where an automatic budget stops if the search is never satisfied.
inline constexpr uint32_t kAutomaticTopK = 200;
// With no budget given, a kernel that the model does not know is searched for up to this long on a
// GPU. The final round brings that to about three seconds.
inline constexpr double kNewKernelSeconds = 2.7;
inline constexpr uint32_t kWholeSpace = UINT32_MAX;

v1::Budget budget_of(uint32_t top_k);

// The search's budget, with top_k always set. Throws BadInput if the search makes no sense.
v1::Budget full_budget(const v1::Search& search);

// Whether a search that has spent this much has met one of the budget's limits.
bool covers(const v1::Budget& spent, const v1::Budget& budget);

}  // namespace shortlist::model
