#pragma once

#include <functional>
#include <optional>

#include "model/model.h"
#include "server/bench.h"
#include "server/history.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

struct TuningJob {
  v1::Search search;
  // Ignore the task's stored trials.
  bool force = false;
  // What earlier requests have spent on this choice, if it has been made before.
  std::optional<v1::Budget> spent;
  std::function<void(const v1::FinishedTrial&)> on_trial;
};

// Searches within the budget, storing each trial as it ends, and then races the finalists and the
// default config. Throws std::runtime_error, with the likeliest cause, if no config works.
v1::Choice tune(const TuningJob& job, const model::Model& model, Device& device, Bench& bench,
                History& history, const Caller& caller);

}  // namespace shortlist::server
