#pragma once

// Evaluates an expression for many values of its one input, an operation at a time.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/expression/expression.h"

namespace shortlist::kernels {

using Integers = std::vector<int64_t>;
using Reals = std::vector<double>;
// A number for each input. Booleans are 0 and 1. The last kind has both integers and reals.
using Column = std::variant<Integers, Reals, Value::List>;

// What Expression::evaluate gives for each input, many times as quickly. Absent if that would throw
// for any of them, or if the expression makes lists or strings.
std::optional<Column> evaluate_batch(const Expression& expression, const Integers& inputs);

}  // namespace shortlist::kernels
