#pragma once

#include <functional>
#include <optional>

#include "model/cost_model/model.h"
#include "server/storage/trial_history.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// Gives the caller a config and returns their answer, or nothing if they have stopped.
using Ask = std::function<std::optional<v1::SuggestRequest>(const v1::Prediction&)>;

// A search in which the caller does the timing.
v1::SuggestResponse::Best suggest(const v1::SuggestRequest::Start& start, const kernels::Task& task,
                                  const model::Model& model, TrialHistory& history, const Ask& ask);

}  // namespace shortlist::server
