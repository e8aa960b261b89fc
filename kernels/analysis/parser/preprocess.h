#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/analysis/parser/lexer.h"

namespace shortlist::kernels::analysis {

// A macro that is defined as this prefix and its own name is a symbol: it stays a name in the
// tokens, so that one parse serves all of its values.
inline constexpr std::string_view kSymbolPrefix = "__symbol_";

// If this macro is defined, its name and then its value follow the source's tokens. It lists the
// CUDA kernels to read, each with its template arguments and a semicolon.
inline constexpr const char* kKernelsMacro = "__shortlist_kernels";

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
  // Whether a pragma that a driver may act on was dropped.
  bool dropped_pragma = false;

  // Adds a token to `needed_symbols` if it is a symbol, and says whether it is.
  bool note_if_symbol(std::string_view token);
};

// Preprocesses a source whose #includes are written out, but for those in angle brackets where the
// macros have `__CUDACC__`. It reads no file, and any thread may call
// it. Pragmas are dropped, but for those about unrolling.
//
// A space can need hundreds of passes, one for each setting of its switches. Boost.Wave takes 20 ms
// a pass on a large kernel and works on one thread at a time, hence a preprocessor of our own.
Preprocessed preprocess(const LexedSource& source, const Macros& macros);

}  // namespace shortlist::kernels::analysis
