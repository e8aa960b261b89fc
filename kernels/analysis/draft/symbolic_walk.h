#pragma once

#include "kernels/analysis/draft/evidence.h"
#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Follows a function and all that it calls, down both sides of every branch, and adds what it shows
// to `uses` and `evidence`.
void gather_evidence(const Program& program, const Function& function, UsesByMacro& uses,
                     KernelEvidence& evidence);

// The text for a spec of the condition of a function's first statement, which must be an `if`.
// Absent if the compiler would not know its value, or a spec cannot say it.
std::optional<std::string> condition_text(const Program& program, const Function& function);

}  // namespace shortlist::kernels::analysis
