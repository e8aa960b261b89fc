#include "client/cli/flag_values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "client/cli/terminal.h"

namespace shortlist::cli {

uint64_t parse_whole(std::string_view text, uint64_t least) {
  return parse_number(text, least, fmt::format("a whole number of {} or more", least));
}

// No search or sweep comes near 2^32 configs, so a larger count means the same.
uint32_t parse_count(std::string_view text) {
  return std::min<uint64_t>(parse_whole(text, 1), UINT32_MAX);
}

double parse_seconds(std::string_view text) {
  return parse_number(text, std::numeric_limits<double>::min(), "a number of seconds above 0");
}

// Protobuf's strings hold nothing else.
std::string utf8(const std::string& text) {
  if (!is_utf8(text)) throw Expected("UTF-8 text");
  return text;
}

std::string one_of(const std::string& text, const std::vector<std::string>& known) {
  std::string lower = boost::to_lower_copy(text);
  if (std::ranges::count(known, lower) == 0)
    throw Expected(fmt::format("one of {}", fmt::join(known, ", ")));
  return lower;
}

}  // namespace shortlist::cli
