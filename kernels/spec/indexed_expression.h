#pragma once

#include <string>

#include "kernels/expression/expression.h"
#include "kernels/spec/task.h"

namespace shortlist::kernels {

// An expression of the problem and the device, whose one input is `i`. Throws BadInput.
Expression compile_indexed(const Task& task, const std::string& expression);

}  // namespace shortlist::kernels
