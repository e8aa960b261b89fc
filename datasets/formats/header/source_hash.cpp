#include "datasets/formats/header/source_hash.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <sstream>
#include <string_view>

#include "kernels/spec/includes.h"

namespace shortlist::datasets {
namespace {

constexpr uint64_t kFnvOffsetBasis = 0xcbf29ce484222325;
constexpr uint64_t kFnvPrime = 0x100000001b3;

// With no blanks at its ends, and one space for each run of them outside quotes.
std::string squeezed(std::string_view line) {
  std::string result;
  char quote = 0;
  bool is_escaped = false;
  for (const char letter : line) {
    if (quote == 0 && std::string_view(" \t\f\v").find(letter) != std::string_view::npos) {
      if (!result.empty() && result.back() != ' ') result += ' ';
      continue;
    }
    result += letter;
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == quote && !is_escaped) {
      quote = 0;
    }
    is_escaped = quote != 0 && letter == '\\' && !is_escaped;
  }
  if (quote == 0 && result.ends_with(' ')) result.pop_back();
  return result;
}

bool counts(std::string_view line) {
  if (!line.starts_with('#')) return !line.empty();
  line.remove_prefix(line.starts_with("# ") ? 2 : 1);
  constexpr auto kLeftOut = std::to_array<std::string_view>(
      {"line", "error", "include", "ifndef SHORTLIST_ONCE_", "define SHORTLIST_ONCE_"});
  return std::ranges::none_of(kLeftOut, [&](auto start) { return line.starts_with(start); });
}

}  // namespace

uint64_t source_hash(std::string source) {
  boost::replace_all(source, "\r\n", "\n");
  std::ranges::replace(source, '\r', '\n');
  std::istringstream code(
      boost::replace_all_copy(kernels::without_comments(std::move(source)), "\\\n", " "));
  uint64_t hash = kFnvOffsetBasis;
  for (std::string line; std::getline(code, line);) {
    line = squeezed(line);
    if (!counts(line)) continue;
    for (const char letter : line + '\n') {
      hash = (hash ^ static_cast<unsigned char>(letter)) * kFnvPrime;
    }
  }
  return hash;
}

}  // namespace shortlist::datasets
