#pragma once

// Which of a search's configs deserve the measurements that cost more.

#include <cstddef>
#include <vector>

#include "model/search/objective.h"
#include "model/search/search_loop.h"

namespace shortlist::server {

// Timing noise seldom puts the true best lower than third.
inline constexpr size_t kFinalists = 3;

// Those that times leave with a chance of the least energy, and whose energy is not known yet. The
// fastest comes first.
std::vector<kernels::Config> energy_shortlist(const model::TrialsByConfig& trials);

// The leaders and the incumbent, and for energy the fastest too. The default comes last, if it
// works.
std::vector<kernels::Config> finalists(const model::Objective& objective,
                                       const model::TrialsByConfig& trials,
                                       const kernels::Config& default_config,
                                       const kernels::Config& incumbent);

}  // namespace shortlist::server
