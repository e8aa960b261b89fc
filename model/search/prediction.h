#pragma once

// A model's opinion of a task, with no timing.

#include <vector>

#include "kernels/spec/task.h"
#include "model/cost_model/model.h"

namespace shortlist::model {

// The best `count` configs of the task's space, best first.
std::vector<v1::Prediction> predict(const Model& model, const kernels::Task& task, size_t count);
v1::Explanation explain(const Model& model, const kernels::Task& task);

}  // namespace shortlist::model
