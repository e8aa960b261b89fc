#include "kernels/spec/cuda_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "kernels/spec/compiled_task.h"
#include "kernels/spec/includes.h"
#include "kernels/spec/source_cursor.h"

namespace shortlist::kernels {
namespace {

using preprocessing::is_letter;
using v1::Argument;

// Of an option, a kernel's name or a symbol. The regular expressions recurse on each letter.
constexpr size_t kMaxTextBytes = 1000;

bool matches(const std::string& text, const std::regex& pattern) {
  return text.size() <= kMaxTextBytes && std::regex_match(text, pattern);
}

// None of these names a file, or changes what kind of binary is made.
void check_option(const std::string& option) {
  static const std::regex allowed(
      R"(-U\w+|-(G|w|lineinfo|default-device)|--(generate-line-info|device-debug|disable-warnings|)"
      R"(device-as-default-execution-space)|--?(use_fast_math|extra-device-vectorization|restrict|)"
      R"(device-int128)|--?(std=c\+\+\d\d|(ftz|prec-div|prec-sqrt|fmad)=(true|false)|)"
      R"(maxrregcount=\d+|dopt=on|diag-suppress=[\d,]+)|)"
      R"((-Xptxas|--ptxas-options)=(-O\d|-v|--verbose|-d[ls]cm=\w\w))");
  const bool is_macro = option.starts_with("-D") && is_plain_option(option) &&
                        is_name(option.substr(2, option.find_first_of("=(") - 2));
  if (is_macro || matches(option, allowed) || is_ignored_cuda_option(option)) return;
  throw SpecError(option, fmt::format("build option '{:.80}' is not allowed; each must be one "
                                      "word, such as -DNAME=value, -std=c++20, --use_fast_math, "
                                      "-maxrregcount=64 or -Xptxas=-O2",
                                      option));
}

class Checker {
 public:
  explicit Checker(const v1::Spec& spec) : spec_(spec), is_cuda_(spec.backend() == v1::CUDA) {}

  template <typename Part>
  void check_part(const Part& part) const {
    for (const Argument& argument : part.arguments()) check(argument);
    for (const v1::Launch& launch : part.launches()) check(launch);
  }

  void check(const Argument& argument) const {
    const auto need = [&](bool met, std::string_view otherwise) {
      if (met) return;
      throw SpecError(argument.name(), fmt::format("argument '{}' {}", argument.name(), otherwise));
    };
    if (is_cuda_) {
      need(argument.kind() != Argument::LOCAL,
           "is local memory, which CUDA takes as no argument; give the launch `shared`, in bytes");
      need(argument.kind() != Argument::IMAGE && argument.kind() != Argument::SAMPLER,
           "is an image or a sampler, and CUDA's textures cannot be tuned; use a buffer");
    }
    const std::string& symbol = argument.symbol();
    if (symbol.empty()) return;
    need(is_cuda_, "has a `symbol`, which only CUDA has");
    need(argument.kind() == Argument::BUFFER && argument.access() == Argument::IN,
         "has a `symbol`, so it must be an input with a size");
    static const std::regex qualified(R"(\w+(::\w+)*)");
    need(matches(symbol, qualified), "needs a variable's name as its `symbol`");
    need(is_in_source(symbol.substr(symbol.rfind(':') + 1)),
         fmt::format("is for the variable '{}', which the source does not have", symbol));
  }

 private:
  void check(const v1::Launch& launch) const {
    for (const v1::Launch& inner : launch.loop().launches()) check(inner);
    if (launch.has_loop()) return;
    const auto need = [&](bool met, std::string_view otherwise) {
      if (met) return;
      throw SpecError(launch.kernel(),
                      fmt::format("the launch of '{:.80}' {}", launch.kernel(), otherwise));
    };
    if (!is_cuda_) {
      need(launch.shared_bytes().empty() && launch.cluster().empty() && !launch.cooperative(),
           "has `shared`, `cluster` or `cooperative`, which only CUDA has");
      return;
    }
    need(!launch.local().empty(), "needs a block size");
    need(launch.cluster_size() <= 3 && std::ranges::count(launch.cluster(), "") == 0,
         "needs one to three sizes for its cluster");
    // The compiler is given the name as source text.
    static const std::regex name(R"([\w:]+ *(<[\w :,<>()+*/%!=&|?-]*>)?)");
    need(matches(launch.kernel(), name) &&
             find_file_access(launch.kernel()) == std::string_view::npos,
         "needs a kernel's name, with any namespace and template arguments");
  }

  bool is_in_source(const std::string& name) const {
    const auto has_it = [&](const auto& part) {
      return mentions(without_comments(part.source()), name);
    };
    return has_it(spec_) || std::ranges::any_of(spec_.variants(), has_it) ||
           has_it(spec_.reference()) || has_it(spec_.setup()) || has_it(spec_.check());
  }

  const v1::Spec& spec_;
  bool is_cuda_;
};

}  // namespace

void check_cuda_rules(const v1::Spec& spec) {
  const Checker checker(spec);
  for (const Argument& argument : spec.arguments()) checker.check(argument);
  for (const v1::Variant& variant : spec.variants()) checker.check_part(variant);
  checker.check_part(spec.reference());
  checker.check_part(spec.setup());
  checker.check_part(spec.check());
  if (spec.backend() == v1::CUDA) std::ranges::for_each(spec.build_options(), check_option);
}

bool is_ignored_cuda_option(const std::string& option) {
  static const std::regex ignored(
      R"(-O\d|--?expt-(relaxed-constexpr|extended-lambda)|--?(arch|gpu-architecture)=\w+)");
  return matches(option, ignored);
}

std::string without_toolkit_includes(std::string_view source) {
  std::string text(source);
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    if (is_toolkit_include(source.substr(start, end - start))) {
      text.replace(start, end - start, end - start, ' ');
    }
  }
  constexpr std::string_view kTest = "__has_include(";
  for (size_t at = text.find(kTest); at != std::string::npos; at = text.find(kTest, at + 1)) {
    const std::string_view rest = source.substr(at + kTest.size(), kMaxTextBytes);
    if (is_toolkit_include("#include " + std::string(rest.substr(0, rest.find(')'))))) {
      text.replace(at, kTest.size(), kTest.size(), ' ');
    }
  }
  return text;
}

bool mentions(std::string_view text, std::string_view name) {
  for (size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at == 0 || !is_letter(text[at - 1])) && (end == text.size() || !is_letter(text[end]))) {
      return true;
    }
  }
  return false;
}

}  // namespace shortlist::kernels
