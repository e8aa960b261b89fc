#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shortlist::kernels {

// The end of a message about an unknown name: "did you mean 'size'?" if one of `known` is near it,
// and otherwise "expected one of: a, b, c".
std::string suggest_spelling(std::string_view name, const std::vector<std::string>& known);

}  // namespace shortlist::kernels
