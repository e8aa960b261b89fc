#pragma once

// What a config of a task builds and launches.

#include <optional>
#include <vector>

#include "kernels/spec/task.h"

namespace shortlist::kernels {

// The program has its source and options, but no id or binary. Throws BadInput if an expression
// fails, or gives a size that is not a positive whole number.
v1::Plan make_plan(const Task& task, const Config& config);
// Absent if the spec has no reference kernels.
std::optional<v1::Plan> make_reference_plan(const Task& task, const Config& default_config);

// One of the app's buffers or images. It is the same for every config.
struct Memory {
  v1::PlanArgument layout;
  // Its entry in the task's spec, for the fill, the expected data and the tolerance.
  const v1::Argument* argument = nullptr;
};

// In the spec's order. Throws BadInput if a size cannot be worked out.
std::vector<Memory> memories(const Task& task);

}  // namespace shortlist::kernels
