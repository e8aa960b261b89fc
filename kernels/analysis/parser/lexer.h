#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shortlist::kernels::analysis {

// `#pragma unroll N` becomes a call of this name.
inline constexpr std::string_view kUnrollMarker = "__unroll";

bool is_name_character(char c);

template <typename... Words>
bool is_any(std::string_view word, Words... words) {
  return ((word == words) || ...);
}

// Whether `name` is one of the words, which have a space on both sides.
inline bool is_among(std::string_view name, std::string_view words) {
  return words.find(' ' + std::string(name) + ' ') != std::string_view::npos;
}

struct Token {
  std::string_view text;
  bool follows_space = false;
  // It names a macro that was being expanded when it was met, so it is never replaced.
  bool is_final = false;

  bool is_name() const { return is_name_character(text[0]) && (text[0] < '0' || text[0] > '9'); }
};
using Tokens = std::vector<Token>;

// A source as lines of preprocessing tokens, without comments or empty lines. The tokens point into
// it. Stray quotes and bytes outside ASCII, which compilers allow in text that they skip, are
// dropped.
class LexedSource {
 public:
  // Throws AnalysisError for a source that is too long.
  explicit LexedSource(std::string_view source);
  LexedSource(const LexedSource&) = delete;
  LexedSource& operator=(const LexedSource&) = delete;

  const std::vector<Tokens>& lines() const { return lines_; }

 private:
  std::string text_;
  std::vector<Tokens> lines_;
};

}  // namespace shortlist::kernels::analysis
