#pragma once

#include <functional>
#include <optional>

#include "model/cost_model/model.h"
#include "server/measure/measurer_team.h"
#include "server/storage/trial_history.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

struct TuneJob {
  v1::Search search;
  // Ignore the task's stored trials.
  bool force = false;
  // The stored choice, which this job carries on from.
  std::optional<v1::Choice> earlier;
  std::function<void(const v1::FinishedTrial&)> on_trial;
};

// Searches within the budget, storing each trial as it ends, and then races the finalists and the
// default config on the lead's device. Throws std::runtime_error, with the likeliest cause, if no
// config works or there is no telling which do. It ends the search early to meet the caller's
// deadline, but may still throw Late.
v1::Choice tune(const TuneJob& job, const model::Model& model, Device& device, MeasurerTeam& team,
                TrialHistory& history, const RequestContext& caller);

}  // namespace shortlist::server
