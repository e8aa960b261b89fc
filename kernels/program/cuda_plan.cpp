#include "kernels/program/cuda_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <set>
#include <sstream>

#include "kernels/base/error.h"
#include "kernels/spec/cuda_rules.h"
#include "kernels/spec/includes.h"
#include "kernels/spec/source_cursor.h"

namespace shortlist::kernels {
namespace {

using preprocessing::is_letter;

constexpr size_t kNone = std::string::npos;
constexpr const char* kSpaces = " \t\r\n";

// The last word of a declaration such as `int TILE`.
std::string declared_name(std::string_view declaration) {
  declaration = declaration.substr(0, declaration.find('='));
  declaration = declaration.substr(0, declaration.find_last_not_of(kSpaces) + 1);
  size_t start = declaration.size();
  while (start > 0 && is_letter(declaration[start - 1])) --start;
  // One word alone is a type.
  return declaration.find_first_not_of(kSpaces) < start ? std::string(declaration.substr(start))
                                                        : "";
}

std::set<std::string> template_parameters(const std::string& source) {
  constexpr std::string_view kKeyword = "template";
  std::set<std::string> names;
  const std::string code = without_comments(source);
  for (size_t at = code.find(kKeyword); at != kNone; at = code.find(kKeyword, at + 1)) {
    size_t start = code.find_first_not_of(kSpaces, at + kKeyword.size());
    if (start == kNone || code[start] != '<' || (at > 0 && is_letter(code[at - 1]))) continue;
    int depth = 1;
    for (size_t i = ++start; i < code.size() && depth > 0 && code[i] != '{'; ++i) {
      if (code[i] == '<' || code[i] == '(') ++depth;
      if (code[i] == '>' || code[i] == ')') --depth;
      if (depth > 1 || (depth == 1 && code[i] != ',')) continue;
      names.insert(declared_name(std::string_view(code).substr(start, i - start)));
      start = i + 1;
    }
  }
  return names;
}

// Each #if, #ifdef, #ifndef and #elif.
std::string conditional_lines(const std::string& source) {
  std::istringstream lines(boost::erase_all_copy(without_comments(source), "\\\n"));
  std::string found;
  for (std::string line; std::getline(lines, line);) {
    const size_t hash = line.find_first_not_of(kSpaces);
    if (hash == kNone || line[hash] != '#') continue;
    line.erase(0, line.find_first_not_of(kSpaces, hash + 1));
    if (line.starts_with("if") || line.starts_with("elif")) found += line + "\n";
  }
  return found;
}

std::string with_values(const std::string& kernel, const std::vector<Macro>& macros) {
  const size_t open = std::min(kernel.find('<'), kernel.size());
  std::string result = kernel.substr(0, open);
  for (size_t start = open, end = open + 1; start < kernel.size(); start = end++) {
    while (is_letter(kernel[start]) && end < kernel.size() && is_letter(kernel[end])) ++end;
    const std::string word = kernel.substr(start, end - start);
    const auto macro = std::ranges::find(macros, word, &Macro::name);
    result += macro == macros.end() ? word : macro->text;
  }
  if (result.find_first_of("#\"\\\n\r") != kNone || find_file_access(result) != kNone) {
    throw BadInput(fmt::format("'{:.80}' is no kernel's name", result));
  }
  return result;
}

}  // namespace

void drop_template_parameters(const std::string& source, std::vector<Macro>& macros) {
  // Each config of a space asks about the same source.
  thread_local std::string last_source;
  thread_local std::set<std::string> declared;
  thread_local std::string conditions;
  if (last_source != source) {
    last_source = source;
    declared = template_parameters(source);
    conditions = conditional_lines(source);
  }
  std::erase_if(macros, [](const Macro& macro) {
    if (!declared.contains(macro.name)) return false;
    if (!mentions(conditions, macro.name)) return true;
    // The condition would quietly take the name for undefined.
    throw BadInput(
        fmt::format("'{}' is both a template's parameter and a macro that an #if tests, and it "
                    "cannot be both; give the template's parameter another name",
                    macro.name));
  });
}

void complete_cuda_plan(const std::vector<Macro>& macros, v1::Plan& plan) {
  v1::Program& program = *plan.mutable_program();
  const auto add_name = [&](const std::string& name) {
    if (std::ranges::count(program.names(), name) == 0) program.add_names(name);
  };
  for (v1::PlanLaunch& launch : *plan.mutable_launches()) {
    launch.set_kernel(with_values(launch.kernel(), macros));
    add_name(launch.kernel());
    for (int i = 0; i < launch.local_size(); ++i) {
      launch.set_global(i, ((launch.global(i) - 1) / launch.local(i) + 1) * launch.local(i));
    }
  }
  // A variable outside any namespace keeps its name, and so need not exist in every config.
  for (const v1::PlanArgument& argument : plan.arguments()) {
    const std::string& symbol = argument.symbol();
    const size_t colon = symbol.rfind(':');
    if (colon == kNone) continue;
    // A reference's own source may have a mere parameter of the same name.
    if (mentions(program.source(), symbol.substr(0, symbol.find(':'))) &&
        mentions(program.source(), symbol.substr(colon + 1))) {
      add_name("&" + symbol);
    }
  }
}

std::string lowered_name(const v1::Program& program, const std::string& name) {
  for (int i = 0; i < std::min(program.names_size(), program.lowered_names_size()); ++i) {
    if (program.names(i) == name || program.names(i) == "&" + name) return program.lowered_names(i);
  }
  return name;
}

}  // namespace shortlist::kernels
