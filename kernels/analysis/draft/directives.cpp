// The directives are written out as functions with `if` statements, so that the code which reads a
// kernel's tests reads theirs too.

#include "kernels/analysis/draft/directives.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/analysis/draft/symbolic_walk.h"
#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/parser.h"
#include "kernels/analysis/parser/preprocess.h"

namespace shortlist::kernels::analysis {
namespace {

// Like a driver's own macros, its value is not known.
constexpr std::string_view kDefined = "__defined";

std::string_view directive(const Tokens& line) {
  return line[0].text == "#" && line.size() > 1 ? line[1].text : "";
}

std::string line_text(const Tokens& line) {
  std::string text;
  for (const Token& token : line) text.append(token.follows_space ? " " : "").append(token.text);
  return text + '\n';
}

std::string if_statement(const Tokens& line) {
  if (directive(line).ends_with("def")) return fmt::format("if ({});", kDefined);
  std::string text;
  for (size_t i = 2; i < line.size(); ++i) {
    const bool is_defined = line[i].text == "defined";
    text.append(" ").append(is_defined ? kDefined : line[i].text);
    if (is_defined) i += i + 1 < line.size() && line[i + 1].text == "(" ? 3 : 1;
  }
  return "if (" + text + ");";
}

std::string as_code(const LexedSource& source, const std::set<std::string>& open_macros) {
  struct Chain {
    std::string code;
    // Whether all the code in it is compiled, as it is within an include guard.
    bool is_guard = false;
  };
  std::string definitions;
  std::string functions;
  std::vector<Chain> open;
  const std::vector<Tokens>& lines = source.lines();
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view name = directive(lines[i]);
    const bool refuses = i + 1 < lines.size() && directive(lines[i + 1]) == "error";
    if (name == "define" && lines[i].size() > 2) {
      if (!open_macros.contains(std::string(lines[i][2].text))) definitions += line_text(lines[i]);
    } else if (name.starts_with("if")) {
      if (refuses && (open.empty() || open.back().is_guard))
        functions += fmt::format("void refusal{}() {{ {} }}\n", i, if_statement(lines[i]));
      open.push_back(
          {if_statement(lines[i]), name == "ifndef" && (open.empty() || open.back().is_guard)});
    } else if (open.empty()) {
      continue;
    } else if (name == "elif") {
      open.back() = {open.back().code + " else " + if_statement(lines[i])};
    } else if (name == "else") {
      open.back() = {open.back().code + (refuses ? "" : " else;")};
    } else if (name == "endif") {
      functions += fmt::format("void chain{}() {{ {} }}\n", i, open.back().code);
      open.pop_back();
    }
  }
  return definitions + functions;
}

}  // namespace

Directives read_directives(const LexedSource& source, const std::set<std::string>& open_macros) {
  Directives found;
  try {
    const LexedSource code(as_code(source, open_macros));
    const auto program = Parser::parse(preprocess(code, {}).tokens);
    for (const Function& function : program->functions) {
      KernelEvidence evidence;
      UsesByMacro ignored;
      const bool is_refusal = function.name.starts_with("refusal");
      gather_evidence(*program, function, is_refusal ? ignored : found.uses, evidence);
      found.macros.insert(evidence.macros.begin(), evidence.macros.end());
      if (!is_refusal || evidence.macros.empty() ||
          !std::ranges::includes(open_macros, evidence.macros)) {
        continue;
      }
      if (const auto text = condition_text(*program, function))
        found.conditions.push_back("not " + *text);
    }
  } catch (const AnalysisError&) {
    // A line that is never compiled may hold anything.
    return {};
  }
  return found;
}

std::set<std::string> declared_names(const LexedSource& source) {
  std::set<std::string> names;
  for (const Tokens& line : source.lines()) {
    if (directive(line) == "define" && line.size() > 2) names.emplace(line[2].text);
    const auto end = std::ranges::find(std::ranges::find(line, "typedef", &Token::text), line.end(),
                                       ";", &Token::text);
    if (end != line.end()) names.emplace(std::prev(end)->text);
  }
  return names;
}

}  // namespace shortlist::kernels::analysis
