#pragma once

#include <string>
#include <string_view>

namespace shortlist::kernels::analysis {

// `#pragma unroll N` becomes a call of the first name, and `_Pragma` becomes the second.
inline constexpr std::string_view kUnrollMarker = "__unroll";
inline constexpr std::string_view kPragmaMarker = "__pragma_text";

// Wave evaluates a condition with one level of recursion for each of these characters, at most.
inline constexpr std::string_view kNestingOperators = "(!~+-?";
inline constexpr int kMaxNestingOperators = 150;

// Rewrites what compilers accept and Wave does not: redefined macros, comments that span the lines
// of a directive, stray quotes in skipped text, and bytes outside ASCII. Throws AnalysisError for a
// condition that is too long.
std::string simplify_lines(std::string_view source);

bool is_name_character(char c);

}  // namespace shortlist::kernels::analysis
