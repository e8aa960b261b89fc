#pragma once

#include <string>
#include <string_view>

namespace shortlist::kernels::analysis {

// Whether a name has any of the lower-case `patterns`, which spaces divide. In a pattern, ^ and $
// are the ends of a word of the name: "^per$ tile" is in ITEMS_PER_THREAD and in numTiles.
bool mentions(std::string_view name, std::string_view patterns);

std::string lower_case(std::string name);

// A kernel's name without its namespace and template arguments.
std::string short_name(const std::string& kernel);

}  // namespace shortlist::kernels::analysis
