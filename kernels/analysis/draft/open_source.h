#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Values to try for a macro.
struct Knob {
  std::vector<int> values;
  int preferred = 0;
  // Whether `preferred` is the source's own, from under an #ifndef.
  bool has_fallback = false;
};

using Knobs = std::map<std::string, Knob>;

// A source, parsed with guesses for the macros that it leaves to the host.
struct OpenSource {
  std::unique_ptr<const Program> program;
  Knobs knobs;
  // Those that stand for types. They are parsed as float.
  std::set<std::string> types;
};

// Throws AnalysisError.
OpenSource parse_open_source(std::string_view source);

}  // namespace shortlist::kernels::analysis
