// What Kernel Tuner and KTT do for a CUDA kernel alone.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "kernels/spec/compiled_task.h"
#include "kernels/spec/cuda_rules.h"
#include "kernels/spec/loading/t1_reader.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;

constexpr size_t kNone = std::string_view::npos;
constexpr const char* kSpaces = " \t\n";

// The macro that holds the value of a parameter whose own name is no macro.
std::string stand_in(const std::string& factor) { return "shortlist_" + factor; }

// The source with each `#pragma unroll FACTOR` left out where that factor is 0.
std::string with_optional_unrolling(const std::string& source, const T1Reader::Words& factors) {
  const std::string code = without_comments(source);
  std::string result;
  uint64_t next_line = 1;
  bool has_grown = false;
  for (size_t start = 0, end = 0; start < source.size(); start = end) {
    end = std::min(source.find('\n', start), source.size() - 1) + 1;
    const std::string_view seen = std::string_view(code).substr(start, end - start);
    const std::string written = source.substr(start, end - start);
    constexpr std::string_view kLine = "#line ";
    next_line = seen.starts_with(kLine) ? std::strtoull(&written[kLine.size()], nullptr, 10)
                                        : next_line + 1;
    const size_t first = seen.find_first_not_of(kSpaces);
    // Nothing can be added round a line that a comment or a splice joins to another.
    const bool is_directive = first != kNone && seen[first] == '#' && seen.ends_with('\n') &&
                              !seen.ends_with("\\\n") && (start == 0 || code[start - 1] == '\n');
    const auto factor = std::ranges::find_if(factors, [&](const std::string& name) {
      return is_directive && mentions(seen, "pragma") && mentions(seen, "unroll") &&
             mentions(seen, name);
    });
    if (factor != factors.end()) {
      result += fmt::format("#if {}\n{}#endif\n#line {}\n", stand_in(*factor), written, next_line);
      has_grown = true;
      continue;
    }
    result += written;
    // A #line in a skipped branch is skipped too.
    if (has_grown && is_directive &&
        (mentions(seen, "else") || mentions(seen, "elif") || mentions(seen, "endif"))) {
      result += fmt::format("#line {}\n", next_line);
    }
  }
  return result;
}

// Nothing unless the source has the name once, before a list that no directive interrupts.
std::optional<int> parameter_count(const std::string& source, const std::string& kernel) {
  const std::string code = without_comments(source);
  std::optional<int> count;
  for (size_t at = code.find(kernel); at != kNone; at = code.find(kernel, at + 1)) {
    const size_t open = code.find_first_not_of(kSpaces, at + kernel.size());
    if (at == 0 || std::isspace(static_cast<unsigned char>(code[at - 1])) == 0 || open == kNone ||
        code[open] != '(') {
      continue;
    }
    if (count) return std::nullopt;
    count = 1;
    int depth = 1;
    for (size_t i = open + 1; i < code.size() && depth > 0; ++i) {
      if (code[i] == '#') return std::nullopt;
      if (code[i] == '(' || code[i] == '<') ++depth;
      if (code[i] == ')' || code[i] == '>') --depth;
      if (code[i] == ',' && depth == 1) ++*count;
    }
  }
  return count;
}

}  // namespace

bool T1Reader::is_cuda_option(const std::string& option) {
  v1::Spec spec;
  spec.set_backend(v1::CUDA);
  spec.add_build_options(option);
  try {
    check_cuda_rules(spec);
    return true;
  } catch (const SpecError&) {
    return false;
  }
}

void T1Reader::add_shared_bytes(const std::string& bytes) {
  const std::string& before = launch_.shared_bytes();
  launch_.set_shared_bytes(before.empty() ? bytes : fmt::format("({}) + ({})", before, bytes));
}

// Kernel Tuner passes such an argument to the kernel, and also copies it to the variable.
void T1Reader::copy_to_symbol(const Field& field, Argument& argument) {
  const std::string& name = need(field, "Name").text();
  if (!mentions(spec_.source(), name)) {
    return ignore(fmt::format("the MemType of {} (the source has no such variable)", name));
  }
  const bool is_buffer = argument.kind() == Argument::BUFFER;
  const bool is_output =
      argument.access() != Argument::IN && (field["AccessType"] || field["Output"].scalar.truth());
  if (is_buffer && !is_output) {
    argument.set_access(Argument::IN);
    argument.set_symbol(name);
    return;
  }
  Argument& copy = *spec_.add_arguments() = argument;
  copy.set_name(loader_.remember(name + "_symbol", field.place));
  copy.set_kind(Argument::BUFFER);
  copy.set_access(Argument::IN);
  copy.set_symbol(name);
  if (is_buffer) {
    copy.mutable_fill()->set_copy_of(name);
  } else {
    copy.add_size("1");
  }
}

// To Kernel Tuner, a parameter with this in its name is a constant and no macro. Where it is 0 it
// is neither, and the compiler chooses how far to unroll.
void T1Reader::declare_unroll_factors() {
  Words factors;
  std::string declarations;
  for (const v1::Parameter& parameter : variant_.parameters()) {
    const std::string& name = parameter.name();
    if (name.find("loop_unroll_factor") == kNone) continue;
    factors.push_back(name);
    define(stand_in(name), name);
    declarations += fmt::format("#undef {0}\n#if {1}\nconstexpr int {0} = {1};\n#endif\n", name,
                                stand_in(name));
  }
  if (factors.empty()) return;
  spec_.set_source(declarations + with_optional_unrolling(spec_.source(), factors));
}

// The driver ignores arguments past the kernel's last parameter, so in Kernel Tuner a kernel need
// not take those that it reads from constant memory.
void T1Reader::drop_surplus_symbols() {
  std::string name = spec_.name().substr(0, spec_.name().find('<'));
  name.erase(0, name.rfind(':') + 1);
  if (!is_name(name)) return;
  const int count = parameter_count(spec_.source(), name).value_or(launch_.arguments_size());
  const auto is_copied = [&](const std::string& argument) {
    return std::ranges::count(spec_.arguments(), argument, &Argument::symbol) != 0;
  };
  while (launch_.arguments_size() > count && is_copied(*launch_.arguments().rbegin())) {
    launch_.mutable_arguments()->RemoveLast();
  }
}

void T1Reader::complete_cuda() {
  Words types;
  for (const Field* type : kernel_["KernelTypeNames"].items()) types.push_back(type->text());
  if (!types.empty())
    launch_.set_kernel(fmt::format("{}<{}>", spec_.name(), fmt::join(types, ", ")));
  drop_surplus_symbols();
  if (for_kernel_tuner_) declare_unroll_factors();
  // Such a spec can still be counted, and its timings imported.
  try {
    check_source(spec_.source(), v1::CUDA);
    check_cuda_rules(spec_);
  } catch (const SpecError& error) {
    loader_.cannot_run(fmt::format("{}: {}", loader_.name(), error.what()));
  }
}

}  // namespace shortlist::kernels
