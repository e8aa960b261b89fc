#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace shortlist::kernels::analysis {

// A macro that is defined as this prefix and its own name is a symbol: it stays a name in the
// tokens, so that one parse serves all of its values.
inline constexpr std::string_view kSymbolPrefix = "__symbol_";

using Macros = std::map<std::string, std::string>;

struct Preprocessed {
  std::vector<std::string> tokens;
  // Why the tokens are incomplete, if they are.
  std::string failure;
  // Whether that is because a bound on the work was reached.
  bool exhausted = false;
  // Symbols that were tested, pasted or stringised. If there are any, the tokens are wrong.
  std::set<std::string> needed_symbols;
  // Undefined names that a condition asked about, and those of them whose value it used.
  std::set<std::string> tested;
  std::set<std::string> compared;
  // Names that were pasted into others.
  std::set<std::string> pasted;
  // What the source defines a name as after it has found it undefined.
  Macros fallbacks;
  // Those of them that are used, as include guards are not.
  std::set<std::string> used_fallbacks;
};

// Preprocesses OpenCL C whose #includes are written out. It reads no file, and any thread may call
// it. Pragmas are dropped, but for those that simplify_lines() keeps.
Preprocessed preprocess(std::string_view source, const Macros& macros);

}  // namespace shortlist::kernels::analysis
