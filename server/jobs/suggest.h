#pragma once

#include <functional>
#include <optional>

#include "model/cost_model/model.h"
#include "server/storage/trial_history.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// Gives the caller a step and returns their answer, or nothing if they have stopped.
using Ask = std::function<std::optional<v1::SuggestRequest>(const v1::SuggestResponse&)>;

struct Suggested {
  v1::SuggestResponse::Best best;
  v1::Budget spent;
  // The caller left before the end.
  bool is_stopped = false;
};

// A search in which the caller does the timing. One who has builders is asked for the default
// config first, and at the end for the fastest few again.
Suggested suggest(const v1::SuggestRequest::Start& start, const kernels::Task& task,
                  const model::Model& model, TrialHistory& history, const Ask& ask);

// What a caller's choice is stored under: the task without its arguments, launches and hints, which
// only guide the search. No task that the daemon can run is the same. Throws BadInput unless the
// target has a device profile, and a spec that cannot be run.
kernels::Task task_of_callers_choice(v1::Target target);

}  // namespace shortlist::server
