// What a spec must be like before its expressions are compiled.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "kernels/base/did_you_mean.h"
#include "kernels/spec/compiled_task.h"
#include "kernels/spec/cuda_rules.h"
#include "kernels/spec/data_flow.h"
#include "kernels/spec/includes.h"
#include "kernels/spec/loops.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;

constexpr size_t kMaxSpecBytes = 16 << 20;
constexpr size_t kMaxNameBytes = 200;

void limit(size_t count, size_t most, std::string_view what) {
  if (count > most) {
    throw BadInput(fmt::format("the spec has {} {}, and the limit is {}", count, what, most));
  }
}

void demand(bool met, std::string_view what, const std::string& name, std::string_view otherwise) {
  if (!met) throw SpecError(name, fmt::format("{} '{:.80}' {}", what, name, otherwise));
}

// The names of one namespace.
class Names {
 public:
  // Timings from elsewhere may name things freely, since no compiler or expression sees them.
  explicit Names(bool any_text) : any_text_(any_text) {}

  void add(std::string_view what, const std::string& name) {
    limit(name.size(), kMaxNameBytes, "bytes in a name");
    demand(any_text_ ? !name.empty() : is_name(name), what, name,
           "needs a name of letters, digits and underscores that is no Python keyword");
    demand(names_.insert(name).second, what, name, "has a name that is already taken");
  }

 private:
  bool any_text_;
  std::set<std::string> names_;
};

void check_option(const std::string& option) {
  const bool macro =
      option.starts_with("-D") && is_name(option.substr(2, option.find_first_of("=(") - 2));
  const bool standard = option.starts_with("-cl-") && option.find('/') == std::string::npos;
  const bool allowed = macro || standard || option == "-w" || option == "-Werror";
  demand(allowed && is_plain_option(option), "build option", option,
         "is not allowed; each must be one word: -DNAME=value, -cl-..., -w or -Werror");
}

void check_fills(const Argument& argument) {
  const auto need = [&](bool met, std::string_view otherwise) {
    demand(met, "argument", argument.name(), otherwise);
  };
  for (const v1::Fill* fill : {&argument.fill(), &argument.expected()}) {
    need(!fill->has_raw() || !fill->raw().empty(), "has no bytes to be filled with");
    need(!fill->has_expression() || !fill->expression().empty(), "has an empty value");
    need(!fill->has_blob() ||
             (fill->blob().size() == 64 &&
              fill->blob().find_first_not_of("0123456789abcdef") == std::string::npos),
         "names its data by something other than a SHA-256");
    need(v1::Fill::Transform_IsValid(fill->transform()),
         "has a `then` that this version does not know");
    if (fill->transform() == v1::Fill::NONE) continue;
    need(argument.kind() == Argument::BUFFER, "has a `then`, which only a buffer may have");
    const bool is_random = fill == &argument.fill() && argument.access() != Argument::OUT;
    need(is_random || fill->kind_case() != v1::Fill::KIND_NOT_SET,
         "has a `then` with nothing to work on; add value, random, file, hex or copy_of");
  }
}

void check_argument(const Argument& argument, bool may_be_memory) {
  const auto need = [&](bool met, std::string_view otherwise) {
    demand(met, "argument", argument.name(), otherwise);
  };
  const Argument::Kind kind = argument.kind();
  need(Argument::Kind_IsValid(kind) && Argument::Access_IsValid(argument.access()) &&
           v1::Sampler::Addressing_IsValid(argument.sampler().addressing()),
       "has a kind, access or addressing that this version does not know");
  need(kind == Argument::SAMPLER || !argument.type().empty(), "needs a type");
  const bool is_memory = kind == Argument::BUFFER || kind == Argument::IMAGE;
  const int sizes =
      kind == Argument::IMAGE ? 2 : static_cast<int>(is_memory || kind == Argument::LOCAL);
  need(argument.size_size() == sizes && std::ranges::count(argument.size(), "") == 0,
       fmt::format("needs {} size(s)", sizes));
  need(is_memory || argument.access() == Argument::IN,
       "is no buffer or image, so it has no access");
  need(kind == Argument::BUFFER || argument.access() != Argument::SCRATCH,
       "cannot be scratch, since it is no buffer");
  need(may_be_memory || !is_apps_memory(argument),
       "belongs at the top level, since only a scratch buffer may belong to a variant, a reference "
       "or a set-up");
  need(kind != Argument::SCALAR || !argument.fill().expression().empty() ||
           argument.fill().has_raw(),
       "needs a value, or a size if it is a buffer");
  need(!argument.has_fill() || kind == Argument::SCALAR || is_apps_memory(argument),
       "cannot be filled: its contents are undefined before the first launch");
  const bool is_output =
      argument.access() == Argument::OUT || argument.access() == Argument::IN_OUT;
  need(is_output || !(argument.has_expected() || argument.has_tolerance()),
       "has expected data or a tolerance, so its access must be out or in_out");
  need(is_output || argument.compare().empty(),
       "has a `compare`, so its access must be out or in_out");
  check_fills(argument);
}

template <typename Part>
void check_arguments(const Part& part, bool may_be_memory) {
  limit(part.arguments_size(), 256, "arguments");
  Names names(true);
  for (const Argument& argument : part.arguments()) {
    names.add("argument", argument.name());
    check_argument(argument, may_be_memory);
  }
}

void check_launch(const v1::Launch& launch, bool runnable) {
  const auto need = [&](bool met, std::string_view otherwise) {
    demand(met, "the launch of", launch.kernel(), otherwise);
  };
  limit(launch.arguments_size(), 256, "arguments in a launch");
  need(launch.global_size() <= 3 && launch.local_size() <= 3, "has more than 3 dimensions");
  need(std::ranges::count(launch.global(), "") + std::ranges::count(launch.local(), "") == 0,
       "has an empty size");
  if (!runnable) return;
  need(!launch.kernel().empty(), "needs the name of a kernel");
  need(!launch.global().empty(), "needs a global size");
  need(launch.local().empty() || launch.local_size() == launch.global_size(),
       "needs as many local sizes as global sizes");
}

// Returns how many launches and loops are written.
size_t check_launches(const google::protobuf::RepeatedPtrField<v1::Launch>& launches, bool runnable,
                      size_t depth) {
  limit(depth, kMaxLoopDepth, "loops inside each other");
  size_t count = launches.size();
  for (const v1::Launch& launch : launches) {
    if (!launch.has_loop()) {
      check_launch(launch, runnable);
      continue;
    }
    const v1::Loop& loop = launch.loop();
    const auto need = [&](bool met, std::string_view otherwise) {
      demand(met, "the loop over", loop.counter(), otherwise);
    };
    need(launch.kernel().empty() && launch.global().empty() && launch.local().empty() &&
             launch.arguments().empty(),
         "has a kernel, sizes or arguments, which belong to its launches");
    need(!loop.values().empty(), "needs a list of values");
    need(!loop.launches().empty(), "needs a launch");
    limit(loop.swaps_size(), 64, "swaps in a loop");
    count += check_launches(loop.launches(), runnable, depth + 1);
  }
  return count;
}

template <typename Part>
void check_program(const Part& part, bool runnable, bool may_have_memory = false) {
  check_arguments(part, may_have_memory);
  limit(check_launches(part.launches(), runnable, 0), 64, "launches");
  if (runnable && part.launches().empty()) {
    throw BadInput("the spec, each variant and any reference, set-up or check need a launch");
  }
}

template <typename Part>
void check_definitions(const Part& part, Names& names) {
  limit(part.definitions_size(), 1024, "let and define names");
  for (const v1::Definition& definition : part.definitions()) {
    names.add("definition", definition.name());
    demand(!definition.expression().empty(), "definition", definition.name(), "is empty");
  }
}

void check_variant(const v1::Variant& variant, Names names, bool runnable) {
  limit(variant.parameters_size(), kMaxInputs - 1, "parameters");
  limit(variant.conditions_size(), 1024, "conditions");
  limit(variant.groups_size(), 256, "groups");
  std::vector<std::string> parameters;
  for (const v1::Parameter& parameter : variant.parameters()) {
    names.add("parameter", parameter.name());
    parameters.push_back(parameter.name());
    demand(parameter.values().empty() != parameter.values_expression().empty(), "parameter",
           parameter.name(),
           parameter.values().empty() ? "has no values"
                                      : "has both values and an expression for them");
    for (const v1::Value& value : parameter.values()) {
      demand(value.kind_case() != v1::Value::KIND_NOT_SET && std::isfinite(value.real()),
             "parameter", parameter.name(), "has a value that is None or not finite");
    }
  }
  check_definitions(variant, names);
  if (std::ranges::count(variant.conditions(), "") != 0)
    throw SpecError("", "a condition is empty");
  for (const v1::ParameterGroup& group : variant.groups()) {
    limit(group.names_size(), kMaxInputs, "names in a group");
    for (const std::string& name : group.names()) {
      if (std::ranges::count(parameters, name) != 0) continue;
      throw SpecError(name, fmt::format("a group names '{:.80}', which is no parameter; {}", name,
                                        suggest_spelling(name, parameters)));
    }
  }
  check_program(variant, runnable);
}

}  // namespace

bool is_plain_option(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_+-*/.,=()<>").find(static_cast<char>(letter)) != std::string::npos;
  });
}

bool is_apps_memory(const Argument& argument) {
  return (argument.kind() == Argument::BUFFER || argument.kind() == Argument::IMAGE) &&
         argument.access() != Argument::SCRATCH;
}

void check_source(std::string_view source, v1::Backend backend) {
  limit(source.size(), kMaxSourceBytes, "bytes of source");
  const size_t at =
      find_file_access(backend == v1::CUDA ? without_toolkit_includes(source) : source);
  if (at == std::string_view::npos) return;
  std::string line(source.substr(at, std::min<size_t>(source.find('\n', at) - at, 80)));
  std::erase_if(line, [](unsigned char letter) { return std::isprint(letter) == 0; });
  throw SpecError(line, fmt::format("the source could make the compiler open a file, at `{}`; a "
                                    "spec must carry the text of its headers",
                                    line));
}

void check_spec(const v1::Spec& spec) {
  limit(spec.ByteSizeLong(), kMaxSpecBytes, "bytes");
  limit(spec.name().size(), kMaxNameBytes, "bytes in its name");
  limit(spec.variants_size(), 64, "variants");
  limit(spec.problem_size(), 256, "problem keys");
  limit(spec.requirements_size(), 256, "requirements");
  limit(spec.build_options_size(), 256, "build options");
  limit(spec.tested_drivers_size(), 256, "tested drivers");
  if (!v1::Backend_IsValid(spec.backend())) {
    throw BadInput("the spec has a back end that this version does not know");
  }
  if (spec.variants().empty()) throw BadInput("the spec needs at least one variant");
  const bool runnable = spec.cannot_run().empty();
  const bool named = spec.variants_size() > 1 || !spec.variants(0).name().empty();

  Names keys(!runnable);
  if (named) keys.add("name", kVariantKey);
  for (const v1::ProblemKey& key : spec.problem()) keys.add("problem key", key.name());
  // Every variant sees every counter, since the spec's scalars may use them.
  for (const std::string& counter : counter_names(spec)) keys.add("loop counter", counter);
  Names top_level = keys;
  check_definitions(spec, top_level);
  check_arguments(spec, true);
  Names variants(true);
  for (const v1::Variant& variant : spec.variants()) {
    if (named) variants.add("variant", variant.name());
    check_variant(variant, keys, runnable);
    if (runnable) check_source(spec.source() + "\n" + variant.source(), spec.backend());
  }
  if (spec.has_reference()) check_program(spec.reference(), runnable);
  if (spec.has_setup()) check_program(spec.setup(), runnable);
  if (spec.has_check()) check_program(spec.check(), runnable, /*may_have_memory=*/true);
  check_data_flow(spec);
  if (!runnable) return;
  check_source(spec.reference().source(), spec.backend());
  check_source(spec.setup().source(), spec.backend());
  check_source(spec.check().source(), spec.backend());
  check_cuda_rules(spec);
  if (spec.backend() != v1::OPENCL) return;
  for (const std::string& option : spec.build_options()) check_option(option);
}

}  // namespace shortlist::kernels
