#pragma once

// A model's opinion of a task, with no timing.

#include <optional>
#include <vector>

#include "kernels/spec/task.h"
#include "model/cost_model/model.h"

namespace shortlist::model {

// The best `count` configs of the task's space, best first.
std::vector<v1::Prediction> predict(const Model& model, const kernels::Task& task, size_t count);
// Of the config or, with none, of the first pick.
v1::Explanation explain(const Model& model, const kernels::Task& task,
                        const std::optional<kernels::Config>& config = {});

}  // namespace shortlist::model
