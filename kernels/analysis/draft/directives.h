#pragma once

#include "kernels/analysis/draft/evidence.h"
#include "kernels/analysis/parser/lexer.h"

namespace shortlist::kernels::analysis {

// What a source's #if and #elif lines ask of the macros that the host defines.
struct Directives {
  UsesByMacro uses;
  std::set<std::string> macros;
  // Conditions for a spec that keep a config from reaching an #error.
  std::vector<std::string> conditions;
};

// Reads every directive, live or not.
Directives read_directives(const LexedSource& source, const std::set<std::string>& open_macros);

// The names that a source gives a meaning with #define or typedef, live or not.
std::set<std::string> declared_names(const LexedSource& source);

}  // namespace shortlist::kernels::analysis
