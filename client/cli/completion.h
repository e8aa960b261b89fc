#pragma once

#include <CLI/App.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace shortlist::cli {

// The shells' scripts run this, followed by the words before the cursor's.
inline constexpr std::string_view kCompleteCommand = "__complete";

// The words that may come next, one a line. The shell picks among them, and adds file names.
void print_completions(const CLI::App& top, const std::vector<std::string>& words);

}  // namespace shortlist::cli
