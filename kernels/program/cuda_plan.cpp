#include "kernels/program/cuda_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "kernels/base/error.h"
#include "kernels/spec/cuda_rules.h"
#include "kernels/spec/includes.h"

namespace shortlist::kernels {
namespace {

constexpr size_t kNone = std::string::npos;
constexpr const char* kSpaces = " \t\r\n";

bool is_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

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
  thread_local std::pair<std::string, std::set<std::string>> last;
  if (last.first != source) last = {source, template_parameters(source)};
  std::erase_if(macros, [](const Macro& macro) { return last.second.contains(macro.name); });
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
    const size_t colon = argument.symbol().rfind(':');
    if (colon != kNone && mentions(program.source(), argument.symbol().substr(colon + 1))) {
      add_name("&" + argument.symbol());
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
