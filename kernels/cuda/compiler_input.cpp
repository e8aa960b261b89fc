#include "kernels/cuda/compiler_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include "kernels/spec/cuda_rules.h"
#include "kernels/spec/includes.h"

namespace shortlist::kernels::cuda {
namespace {

// Whether it is one of the switches that the toolkit's headers read.
bool is_for_toolkit(const std::string& macro) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"_", "NDEBUG", "CUDA_", "CCCL_", "CUB_", "THRUST_", "LIBCU"});
  return std::ranges::any_of(kStarts, [&](auto start) { return macro.starts_with(start); });
}

// The program's own macros, each with its `#define` line.
class Macros {
 public:
  void define(const std::string& name, const std::string& line) { lines_[name] = line + "\n"; }
  void forget(const std::string& name) { lines_.erase(name); }

  std::string hide() const {
    std::string text;
    for (const auto& [name, line] : lines_) text += fmt::format("#undef {}\n", name);
    return text;
  }
  // NVRTC has no `#pragma push_macro`, so they are defined afresh.
  std::string show() const {
    std::string text = hide();
    for (const auto& [name, line] : lines_) text += line;
    return text;
  }

 private:
  std::map<std::string, std::string> lines_;
};

// The name that starts the text, as in "TILE=4" or "TWICE(x) 2 * x".
std::string macro_name(const std::string& text) {
  return text.substr(0, text.find_first_of("=( "));
}

// Returns the options that are left for NVRTC.
std::vector<std::string> read_options(const std::string& text, Macros& macros) {
  std::vector<std::string> left;
  std::istringstream options(text);
  for (std::string option; options >> option;) {
    const bool is_macro = option.starts_with("-D") || option.starts_with("-U");
    const std::string name = is_macro ? macro_name(option.substr(2)) : "";
    if (!is_macro || is_for_toolkit(name)) {
      if (!is_ignored_cuda_option(option)) left.push_back(option);
    } else if (option.starts_with("-U")) {
      macros.forget(name);
    } else {
      const size_t equals = option.find('=');
      macros.define(name,
                    fmt::format("#define {} {}", option.substr(2, equals - 2),
                                equals == std::string::npos ? "1" : option.substr(equals + 1)));
    }
  }
  return left;
}

}  // namespace

CompilerInput compiler_input(const v1::Program& program) {
  Macros macros;
  CompilerInput input{.options = read_options(program.build_options(), macros)};
  input.source = fmt::format("#include <cuda_runtime.h>\n{}#line 1\n", macros.show());
  // A plan defines the macros that cannot be options at the head of its source, before this line.
  bool is_in_head = program.source().find("\n#line 1\n") != std::string::npos;
  std::istringstream lines(program.source());
  int64_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (is_toolkit_include(line)) {
      input.source += fmt::format("{}#line {}\n{}\n{}#line {}\n", macros.hide(), number, line,
                                  macros.show(), number + 1);
      continue;
    }
    input.source += line + "\n";
    is_in_head = is_in_head && line.starts_with("#define ");
    const size_t hash = line.find_first_not_of(" \t");
    if (hash == std::string::npos || line[hash] != '#') continue;
    std::string directive;
    std::string word;
    std::istringstream(line.substr(hash + 1)) >> directive >> word;
    if (is_in_head && !is_for_toolkit(word)) macros.define(macro_name(word), line);
    // From here on, what it means is the source's business.
    if (directive == "undef") macros.forget(word);
    if (int next = 0; directive == "line" && std::istringstream(word) >> next) number = next - 1LL;
  }
  return input;
}

}  // namespace shortlist::kernels::cuda
