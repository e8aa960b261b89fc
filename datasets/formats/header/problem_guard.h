#pragma once

// Which problems a choice serves besides its own, as C.

#include <string>

#include "kernels/spec/task.h"

namespace shortlist::datasets {

// Whether a choice may serve another value of this key: it is a whole number, and no option.
bool is_size(const v1::ProblemKey& key, const kernels::Task& task);

// The body of a C function of `long long* sizes`, which has an entry for each of the spec's problem
// keys: a size's value, 0 for an option that is as in the task, or SHORTLIST_SAVED_UNKNOWN for a
// key that was left out. The function fills those in from the defaults, where it can.
//
// It returns 1 only if the config is valid for that problem, and has the same macros, kernels,
// arguments and local sizes as for the task's. What an expression does besides whole-number
// arithmetic is not repeated in C, so its operands have to be the same as in the task.
std::string problem_guard(const kernels::Task& task, const kernels::Config& config);

}  // namespace shortlist::datasets
