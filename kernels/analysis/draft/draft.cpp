#include "kernels/analysis/draft/draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "kernels/analysis/draft/launch_inference.h"
#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::kernels {
namespace {

using analysis::AddressSpace;
using analysis::Function;
using analysis::InferredLaunch;
using analysis::Type;

// A TOML string.
std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c < ' ' || c == 0x7f ? fmt::format("\\u{:04x}", c) : std::string(1, c);
  }
  return result + '"';
}

template <typename Items, typename Text>
std::string join(const Items& items, std::string_view separator, Text text) {
  std::string result;
  for (const auto& item : items) {
    if (!result.empty()) result += separator;
    result += text(item);
  }
  return result;
}

const Function& find_kernel(const analysis::Program& program, const std::string& name,
                            const std::string& file) {
  std::vector<std::string> names;
  for (const Function& function : program.functions) {
    if (function.is_kernel) names.push_back(function.name);
  }
  if (names.empty()) throw BadInput(file + " has no __kernel function");
  if (name.empty() && names.size() > 1) {
    throw BadInput(fmt::format("{} has several kernels; name one of: {}", file,
                               join(names, ", ", std::identity())));
  }
  if (!name.empty() && std::ranges::count(names, name) == 0) {
    throw BadInput(
        fmt::format("{} has no kernel '{}'; {}", file, name, suggest_spelling(name, names)));
  }
  return *std::ranges::find(program.functions, name.empty() ? names[0] : name, &Function::name);
}

// An argument's keys, and what the user should check about them.
struct Entry {
  std::string keys;
  std::string check;
};

Entry scalar_entry(const analysis::Variable& parameter, const InferredLaunch::Use& use,
                   const InferredLaunch& inferred) {
  constexpr double kLargestStruct = 4096;
  const Type& type = *parameter.type;
  if (!type.is_number()) {
    const auto bytes = static_cast<size_t>(std::min(use.element_bytes, kLargestStruct));
    return {fmt::format(R"(type = "bytes", hex = "{}")", std::string(2 * bytes, '0')),
            "the struct's bytes"};
  }
  if (std::ranges::count(inferred.problem, parameter.name, &InferredLaunch::Size::name) > 0) {
    return {fmt::format(R"(type = "{}", value = "{}")", type.name, parameter.name)};
  }
  const bool is_offset = parameter.name.find("ff") != std::string::npos;
  return {fmt::format(R"(type = "{}", value = {})", type.name,
                      type.kind == Type::Kind::kFloat ? "1.0"
                      : is_offset                     ? "0"
                                                      : "1"),
          "the value"};
}

Entry pointer_entry(const Type& pointer, const InferredLaunch::Use& use,
                    const InferredLaunch& inferred) {
  const Type& element = *pointer.element;
  const std::string type = element.is_number() ? element.name : "bytes";
  const std::string scale = element.is_number() ? "" : fmt::format("{} * ", use.element_bytes);
  if (pointer.space == AddressSpace::kLocal) {
    return {fmt::format(R"(type = "{}", local = "{}{}")", type, scale,
                        join(inferred.dimensions, " * ", [](auto& each) { return each.local; })),
            "one element for each work-item"};
  }
  Entry entry{fmt::format(R"(type = "{}", size = "{}{}")", type, scale, use.elements)};
  if (!pointer.read_only && (use.is_written || !use.is_read)) {
    entry.keys += use.is_written && !use.is_read ? R"(, access = "out")" : R"(, access = "in_out")";
    if (use.is_shared) entry.check = "it must not depend on the parameters";
  } else if (use.holds_indexes && element.kind == Type::Kind::kInteger) {
    entry.keys += ", value = 0";
    entry.check = "it holds indexes, so give it real ones";
  }
  if (!element.is_number()) {
    entry.keys += ", value = 0";
    entry.check = "give it real contents";
  }
  return entry;
}

Entry argument_entry(const analysis::Variable& parameter, const InferredLaunch::Use& use,
                     const InferredLaunch& inferred) {
  const Type& type = *parameter.type;
  if (type.kind == Type::Kind::kPointer) return pointer_entry(type, use, inferred);
  if (type.kind == Type::Kind::kSampler) {
    return {R"(sampler = { addressing = "clamp_to_edge", filter = "nearest", normalized = false })",
            "the modes"};
  }
  if (type.kind != Type::Kind::kImage) return scalar_entry(parameter, use, inferred);
  if (type.name != "image2d_t") {
    throw BadInput(fmt::format("{} is an {}, and the only images in a spec are image2d_t",
                               parameter.name, type.name));
  }
  const auto& dimensions = inferred.dimensions;
  return {fmt::format(R"(type = "float4", image = ["{}", "{}"]{})", dimensions[0].size,
                      dimensions.size() > 1 ? dimensions[1].size : "1",
                      use.is_written ? R"(, access = "out")" : ""),
          "the pixel's type"};
}

std::string parameters_text(const analysis::OpenSource& source, const InferredLaunch& inferred) {
  if (inferred.knobs.empty()) return "\n# Add [parameters] to tune.\n";
  std::string text = "\n[parameters]";
  if (!source.knobs.empty())
    text += "  # Check: a macro that changes the results goes in [define].";
  text += '\n';
  for (const auto& [name, knob] : inferred.knobs) {
    const std::string values = join(knob.values, ", ", [](int v) { return std::to_string(v); });
    text +=
        knob.preferred == knob.values[0]
            ? fmt::format("{} = [{}]\n", name, values)
            : fmt::format("{} = {{ values = [{}], default = {} }}\n", name, values, knob.preferred);
  }
  return text;
}

std::string launch_text(const std::string& kernel, const InferredLaunch& inferred) {
  const auto each_dimension = [&](auto expression) {
    const std::string all = join(inferred.dimensions, ", ",
                                 [&](auto& dimension) { return quote(expression(dimension)); });
    return inferred.dimensions.size() == 1 ? all : '[' + all + ']';
  };
  const bool guarded =
      std::ranges::all_of(inferred.dimensions, &InferredLaunch::Dimension::is_guarded);
  return fmt::format(
      "\n[[launch]]\nkernel = \"{}\"\nglobal = {}{}\nlocal = {}\n", kernel,
      each_dimension([](const InferredLaunch::Dimension& each) {
        return each.is_guarded ? fmt::format("round_up({}, {})", each.work_items, each.local)
                               : each.work_items;
      }),
      guarded ? "" : "  # Check: the kernel tests no bound, so this is a guess.",
      each_dimension([](const InferredLaunch::Dimension& each) { return each.local; }));
}

std::string spec_text(const std::filesystem::path& file, const analysis::OpenSource& source,
                      const Function& kernel) {
  const InferredLaunch inferred = analysis::infer_launch(source, kernel);
  std::string text;
  if (!inferred.failure.empty()) {
    text += "# Check everything: only the signature could be read (" + inferred.failure + ").\n";
  }
  text += "format = 1\nsource = " + quote(file.filename().string()) + '\n';
  std::vector<std::string> conditions;
  for (const InferredLaunch::Dimension& each : inferred.dimensions) {
    if (!each.is_guarded) conditions.push_back(each.work_items + " % " + each.local + " == 0");
  }
  if (!conditions.empty()) text += "conditions = [" + join(conditions, ", ", quote) + "]\n";

  text += "\n[problem]\n";
  for (const auto& [name, value] : inferred.problem) text += fmt::format("{} = {}\n", name, value);
  text += parameters_text(source, inferred);
  if (!source.types.empty()) text += "\n[define]  # Check: the types.\n";
  for (const std::string& name : source.types) text += name + " = \"'float'\"\n";

  text += "\n[arguments]  # Check: the sizes, which are in elements.\n";
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const analysis::Variable& parameter = source.program->variables[kernel.parameters[i]];
    const Entry entry = argument_entry(parameter, inferred.uses[i], inferred);
    text += fmt::format("{} = {{ {} }}{}\n",
                        parameter.name.empty() ? fmt::format("unnamed_{}", i) : parameter.name,
                        entry.keys, entry.check.empty() ? "" : "  # Check: " + entry.check + '.');
  }
  return text + launch_text(kernel.name, inferred);
}

}  // namespace

std::string draft_spec(const std::filesystem::path& source_file, const std::string& kernel) {
  std::error_code error;
  std::ifstream stream;
  if (std::filesystem::is_regular_file(source_file, error))
    stream.open(source_file, std::ios::binary);
  if (!stream.is_open()) throw BadInput("cannot read " + source_file.string());
  const std::string text(std::istreambuf_iterator<char>(stream), {});
  try {
    const analysis::OpenSource source =
        analysis::parse_open_source(expand_includes(text, source_file, {}));
    return spec_text(source_file, source,
                     find_kernel(*source.program, kernel, source_file.string()));
  } catch (const analysis::AnalysisError& refusal) {
    throw BadInput(
        fmt::format("cannot read {} as OpenCL C: {}. Mend that, or write the spec by hand",
                    source_file.string(), refusal.what()));
  }
}

}  // namespace shortlist::kernels
