#pragma once

#include <span>

#include "kernels/analysis/parser/lexer.h"

namespace shortlist::kernels::analysis {

// The truth of an `#if` whose macros have been expanded. A name is 0. Throws AnalysisError.
bool evaluate_condition(std::span<const Token> tokens);

}  // namespace shortlist::kernels::analysis
