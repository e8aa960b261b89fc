#pragma once

// The jobs for configs that a user names.

#include <span>
#include <string>
#include <vector>

#include "server/measure/measurer.h"
#include "server/storage/trial_history.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

struct Measured {
  // One for each config, in their order.
  std::vector<v1::FinishedTrial> trials;
  std::vector<std::string> doubts;
};

// Verifies and times each config in full, and stores the trials.
Measured measure_configs(std::span<const kernels::Config> configs, v1::Objective objective,
                         Measurer& measurer, TrialHistory& history, const RequestContext& caller);

// From the trials of the default config and then of the config to pin, which may be one. Throws
// std::runtime_error if that has failed.
v1::Choice pinned_choice(const Measured& measured, const Measurer& measurer);

}  // namespace shortlist::server
