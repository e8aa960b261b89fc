#pragma once

#include <span>
#include <string>
#include <vector>

namespace shortlist::kernels::analysis {

// The tokens of C++ that stands in for those of the toolkit's headers that a source uses. It costs
// what the real code costs, and computes nothing that the analysis does not follow.
std::vector<std::string> toolkit_declarations(std::span<const std::string> source);

}  // namespace shortlist::kernels::analysis
