#include "kernels/program/packing.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <cctype>
#include <set>
#include <sstream>
#include <vector>

#include "kernels/spec/includes.h"
#include "kernels/spec/source_cursor.h"

namespace shortlist::kernels {
namespace {

using preprocessing::is_letter;
using Names = std::set<std::string>;

bool is_identifier(const std::string& token) {
  return is_letter(token[0]) && std::isdigit(static_cast<unsigned char>(token[0])) == 0;
}

// Words, quoted literals, and single marks.
std::vector<std::string> split_tokens(std::string_view line) {
  std::vector<std::string> tokens;
  for (size_t start = 0, end = 1; start < line.size(); start = end++) {
    const char first = line[start];
    if (static_cast<unsigned char>(first) <= ' ') continue;
    if (first == '"' || first == '\'') {
      while (end < line.size() && line[end] != first) end += line[end] == '\\' ? 2 : 1;
      ++end;
    }
    while (is_letter(first) && end < line.size() && is_letter(line[end])) ++end;
    tokens.emplace_back(line.substr(start, end - start));
  }
  return tokens;
}

// Both sides of every #if are read. A name too many does no harm.
struct Outline {
  Names macros;
  std::vector<std::string> code;

  explicit Outline(const std::string& source) {
    std::istringstream lines(boost::erase_all_copy(without_comments(source), "\\\n"));
    for (std::string line; std::getline(lines, line);) {
      const std::vector<std::string> tokens = split_tokens(line);
      if (tokens.empty() || tokens[0] != "#") {
        code.insert(code.end(), tokens.begin(), tokens.end());
      } else if (tokens.size() > 2 && tokens[1] == "define" && is_identifier(tokens[2])) {
        macros.insert(tokens[2]);
      }
    }
  }
};

// Functions, variables, types, tags and enumerators.
Names file_scope_names(const std::vector<std::string>& code) {
  static const Names ends_name{"(", "[", "=", ";", ",", "{", "__attribute__"};
  static const Names keywords{"struct", "union", "enum",   "void",   "inline",
                              "static", "const", "kernel", "typedef"};
  Names names;
  int depth = 0;
  bool in_value = false;
  bool in_enum = false;
  for (size_t i = 0; i + 1 < code.size(); ++i) {
    const std::string& token = code[i];
    if (token == "(" || token == "[" || token == "{") ++depth;
    if (token == ")" || token == "]" || token == "}") depth = std::max(depth - 1, 0);
    if (depth == 1 && in_enum && (token == "{" || token == ",")) names.insert(code[i + 1]);
    if (depth > 0) continue;
    if (token == "=" || token == ";" || token == ",") in_value = token == "=";
    if (token == "enum" || token == "}" || token == ")" || token == ";") in_enum = token == "enum";
    if (!in_value && ends_name.contains(code[i + 1])) names.insert(token);
  }
  std::erase_if(names, [](const std::string& name) {
    return !is_identifier(name) || name.starts_with("__") || keywords.contains(name);
  });
  return names;
}

// A prefix, unlike a suffix, survives pasting: `real` ## 4 still names the member's `real4`.
std::string section(const v1::Plan& plan, const std::string& prefix) {
  Outline outline(plan.program().source());
  std::string text;
  std::istringstream options(plan.program().build_options());
  for (std::string option; options >> option;) {
    if (!option.starts_with("-D")) continue;
    const size_t equals = option.find('=');
    outline.macros.insert(option.substr(2, option.find_first_of("=(") - 2));
    text += fmt::format("#define {} {}\n", option.substr(2, equals - 2),
                        equals == std::string::npos ? "1" : option.substr(equals + 1));
  }
  Names names = file_scope_names(outline.code);
  for (const v1::PlanLaunch& launch : plan.launches()) {
    if (split_tokens(launch.kernel()).size() == 1) names.insert(launch.kernel());
  }
  for (const std::string& name : names) {
    if (!is_identifier(name) || !outline.macros.insert(name).second) continue;
    text += fmt::format("#define {0} {1}{0}\n", name, prefix);
  }
  text += "#line 1\n" + plan.program().source() + "\n\n";
  for (const std::string& macro : outline.macros) text += fmt::format("#undef {}\n", macro);
  return text;
}

}  // namespace

std::string pack_prefix(size_t member) { return fmt::format("pack{}_", member); }

v1::Program pack(std::span<const v1::Plan* const> members) {
  v1::Program program;
  for (size_t i = 0; i < members.size(); ++i) {
    program.mutable_source()->append(section(*members[i], pack_prefix(i)));
  }
  std::istringstream options(members.front()->program().build_options());
  for (std::string option; options >> option;) {
    if (!option.starts_with("-D")) program.mutable_build_options()->append(option + " ");
  }
  return program;
}

}  // namespace shortlist::kernels
