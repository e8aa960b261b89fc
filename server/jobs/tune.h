#pragma once

#include <functional>
#include <optional>

#include "model/cost_model/model.h"
#include "server/measure/measurer.h"
#include "server/storage/trial_history.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

struct TuneJob {
  v1::Search search;
  // Ignore the task's stored trials.
  bool force = false;
  // What earlier requests have spent on this choice, if it has been made before.
  std::optional<v1::Budget> spent;
  std::function<void(const v1::FinishedTrial&)> on_trial;
};

// Searches within the budget, storing each trial as it ends, and then races the finalists and the
// default config. Throws std::runtime_error, with the likeliest cause, if no config works.
// It ends the search early to meet the caller's deadline, but may still throw Late.
v1::Choice tune(const TuneJob& job, const model::Model& model, Device& device, Measurer& measurer,
                TrialHistory& history, const RequestContext& caller);

// For a request that is out of time: the fastest of the earlier choice and the trials that this
// daemon has verified on this very task, or else the default config. Throws Late
// if there is only the default, and that is known to fail.
v1::Choice best_so_far(const kernels::Task& task, const std::optional<v1::Choice>& earlier,
                       const TrialHistory& history);

}  // namespace shortlist::server
