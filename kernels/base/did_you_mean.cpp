#include "kernels/base/did_you_mean.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace shortlist::kernels {
namespace {

// Levenshtein's, with letter case ignored.
size_t edit_distance(std::string_view from, std::string_view to) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 0; i < to.size(); ++i) {
      const size_t replaced = diagonal + (lower(letter) == lower(to[i]) ? 0 : 1);
      diagonal = row[i + 1];
      row[i + 1] = std::min({replaced, row[i] + 1, row[i + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggest_spelling(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty()) return "there are none";
  name = name.substr(0, 100);
  const auto distance = [&](const std::string& other) { return edit_distance(name, other); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::min(name.size() / 2, 2 + name.size() / 8)) {
    return fmt::format("did you mean '{}'?", nearest);
  }
  return fmt::format("expected one of: {}", fmt::join(known, ", "));
}

}  // namespace shortlist::kernels
