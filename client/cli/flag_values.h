#pragma once

// From one word of the command line to a value. Each throws Expected.

#include <charconv>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace shortlist::cli {

// Says what an option takes. The option adds its own name and what it was given.
struct Expected : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// CLI11's own conversions read 010 as 8, and let "nan" through a range check.
template <typename Number>
Number parse_number(std::string_view text, Number least, const std::string& expected) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number) || number < least) {
    throw Expected(expected);
  }
  return number;
}

uint64_t parse_whole(std::string_view text, uint64_t least);
uint32_t parse_count(std::string_view text);
double parse_seconds(std::string_view text);
std::string utf8(const std::string& text);
// In lower case.
std::string one_of(const std::string& text, const std::vector<std::string>& known);

}  // namespace shortlist::cli
