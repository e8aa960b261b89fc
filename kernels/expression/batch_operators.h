#pragma once

#include <span>

#include "kernels/expression/batch.h"
#include "kernels/expression/node.h"

namespace shortlist::kernels {

// Applies the node's operator or function to every lane, with the result in the first operand.
// Returns false, with the operands as they were, if it has no quick way. Throws BadInput if a lane
// fails.
bool apply_to_columns(const Node& node, std::span<Column> operands);

}  // namespace shortlist::kernels
