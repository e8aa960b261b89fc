#include "kernels/program/plan.h"

#include <fmt/core.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cmath>
#include <set>
#include <utility>

#include "kernels/expression/element_type.h"
#include "kernels/program/copy_kernel.h"
#include "kernels/program/cuda_plan.h"
#include "kernels/spec/compiled_task.h"
#include "kernels/spec/data_flow.h"
#include "kernels/spec/includes.h"
#include "kernels/spec/loops.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;

// More than any device has, and far from overflowing.
constexpr int64_t kMaxSize = int64_t{1} << 60;
// Four scalars that differ at every launch.
constexpr int kMaxPlanArguments = 4 * kMaxLaunches;

bool exists(const Expression& when, Frame& frame) { return when.empty() || when.holds(frame); }

uint64_t at_least(int64_t least, const Expression& size, const std::string& text, Frame& frame) {
  return about("size", text, [&] {
    const int64_t value = size.evaluate(frame).integer();
    if (value < least) throw BadInput(fmt::format("it must be at least {}, not {}", least, value));
    return value;
  });
}

uint64_t positive(const Expression& size, const std::string& text, Frame& frame) {
  return at_least(1, size, text, frame);
}

std::string scalar_bytes(const BoundArgument& argument, const std::string& type_name,
                         Frame& frame) {
  const ElementType type = *parse_type(type_name);
  if (argument.value.empty()) {
    const std::string& raw = argument.spec->fill().raw();
    if (type.kind == ElementType::Kind::kBytes || raw.size() == type.bytes()) return raw;
    throw BadInput(fmt::format("a {} has {} bytes, not {}", type_name, type.bytes(), raw.size()));
  }
  const Value value = argument.value.evaluate(frame);
  const size_t count = type_name.ends_with('3') ? 3 : type.components;
  const Value::List parts =
      value.type() == Value::Type::kList ? value.list() : Value::List(count, value);
  if (parts.size() != count) {
    throw BadInput(fmt::format("a {} takes {} value(s), not {}", type_name, count, parts.size()));
  }
  std::string bytes(type.bytes(), '\0');
  for (size_t i = 0; i < count; ++i) encode(type, parts[i], &bytes[i * type.component_bytes]);
  return bytes;
}

v1::PlanArgument work_out(const BoundArgument& argument, v1::Backend backend, Frame& frame) {
  const Argument& spec = *argument.spec;
  v1::PlanArgument result;
  result.set_name(spec.name());
  result.set_kind(spec.kind());
  result.set_access(spec.access());
  if (spec.kind() == Argument::SAMPLER) {
    *result.mutable_sampler() = spec.sampler();
    return result;
  }
  result.set_symbol(spec.symbol());
  result.set_type(argument.type.evaluate(frame).text());
  if (backend == v1::CUDA && result.type().ends_with('3') &&
      parse_type("packed_" + result.type())) {
    result.set_type("packed_" + result.type());
  }
  const std::optional<ElementType> type = parse_type(result.type());
  if (!type) throw BadInput(fmt::format("'{:.80}' is not a type", result.type()));
  if (spec.kind() == Argument::SCALAR) {
    result.set_value(scalar_bytes(argument, result.type(), frame));
    return result;
  }
  uint64_t bytes = type->bytes();
  for (int i = 0; i < spec.size_size(); ++i) {
    const uint64_t size = positive(argument.size[i], spec.size(i), frame);
    if (size > kMaxSize / bytes) throw BadInput("it is larger than any device's memory");
    bytes *= size;
    if (spec.kind() == Argument::IMAGE) i == 0 ? result.set_width(size) : result.set_height(size);
  }
  if (spec.kind() == Argument::IMAGE && (type->components > 4 || result.type().ends_with('3'))) {
    throw BadInput("an image's pixel has 1, 2 or 4 channels");
  }
  result.set_size_bytes(bytes);
  return result;
}

std::optional<v1::PlanArgument> plan_argument(const BoundArgument& argument, v1::Backend backend,
                                              Frame& frame) {
  return about("argument", argument.spec->name(), [&]() -> std::optional<v1::PlanArgument> {
    if (!exists(argument.when, frame)) return std::nullopt;
    return work_out(argument, backend, frame);
  });
}

std::string macro_text(const Value& value) {
  if (value.is_none()) throw BadInput("None is no value for a macro");
  if (value.type() == Value::Type::kBoolean) return value.truth() ? "1" : "0";
  if (value.is_number() && !std::isfinite(value.real())) {
    if (std::isnan(value.real())) return "NAN";
    return value.real() < 0 ? "-INFINITY" : "INFINITY";
  }
  if (value.type() != Value::Type::kList) return value.str();
  std::string text;
  for (const Value& item : value.list()) text += (text.empty() ? "" : ",") + macro_text(item);
  return text;
}

std::vector<Macro> macros_of(const BoundVariant& variant, Frame& frame) {
  std::vector<Macro> macros;
  macros.reserve(variant.macros.size());
  for (const auto& macro : variant.macros) {
    macros.push_back({macro.first, about("macro", macro.first, [&] {
                        return macro_text(macro.second.evaluate(frame));
                      })});
  }
  return macros;
}

// Keeps those that the source or the build options name, directly or through other macros.
void drop_unmentioned(const v1::Spec& spec, const std::string& source, std::vector<Macro>& macros) {
  std::set<std::string> words;
  bool pastes = false;
  const auto read = [&](const std::string& text) {
    std::vector<std::string> found;
    boost::split(found, text, !(boost::is_alnum() || boost::is_any_of("_")),
                 boost::token_compress_on);
    words.insert(found.begin(), found.end());
    pastes = pastes || text.find("##") != std::string::npos;
  };
  read(boost::erase_all_copy(without_comments(source), "\\\n"));
  for (const std::string& option : spec.build_options()) read(option);
  for (size_t known = 0; std::exchange(known, words.size()) != words.size();) {
    for (const Macro& macro : macros) {
      if (words.contains(macro.name)) read(macro.text);
    }
  }
  // Pasting can make any name.
  if (!pastes)
    std::erase_if(macros, [&](const Macro& macro) { return !words.contains(macro.name); });
}

v1::Program make_program(const v1::Spec& spec, const std::vector<Macro>& macros,
                         const std::string& source) {
  std::string options;
  std::string preamble;
  for (const std::string& option : spec.build_options()) options += " " + option;
  for (const auto& [name, text] : macros) {
    if (is_plain_option(text) && !text.empty()) {
      options += fmt::format(" -D{}={}", name, text);
    } else if (text.find_first_of("\r\n") == std::string::npos && !text.ends_with('\\')) {
      // Drivers disagree on how options are quoted.
      preamble += fmt::format("#define {} {}\n", name, text);
    } else {
      throw BadInput(fmt::format("macro '{}' has a line break or a final backslash", name));
    }
  }
  v1::Program program;
  program.set_backend(spec.backend());
  program.set_build_options(options.substr(options.empty() ? 0 : 1));
  program.set_source(preamble.empty() ? source : preamble + "#line 1\n" + source);
  if (!preamble.empty()) check_source(program.source(), spec.backend());
  return program;
}

// Writes a program's arguments and launches into a plan.
class PlanWriter {
 public:
  PlanWriter(const BoundProgram& program, Unroller& unroller, v1::Plan& plan)
      : program_(program), unroller_(unroller), plan_(plan) {
    for (const BoundArgument& argument : program.arguments) {
      std::optional<v1::PlanArgument> planned;
      if (argument.counters.none()) planned = plan_argument(argument, backend(), unroller.frame());
      places_.push_back(planned ? std::optional(add(std::move(*planned))) : std::nullopt);
    }
  }

  void add_launch(const BoundLaunch& launch) {
    v1::PlanLaunch& planned = *plan_.add_launches();
    planned.set_kernel(launch.spec->kernel());
    for (int i = 0; i < launch.spec->global_size(); ++i) {
      planned.add_global(positive(launch.global[i], launch.spec->global(i), unroller_.frame()));
      if (launch.local.empty()) continue;
      planned.add_local(positive(launch.local[i], launch.spec->local(i), unroller_.frame()));
    }
    for (int i = 0; i < launch.spec->cluster_size(); ++i) {
      planned.add_cluster(positive(launch.cluster[i], launch.spec->cluster(i), unroller_.frame()));
    }
    if (!launch.shared_bytes.empty()) {
      planned.set_shared_bytes(
          at_least(0, launch.shared_bytes, launch.spec->shared_bytes(), unroller_.frame()));
    }
    planned.set_cooperative(launch.spec->cooperative());
    for (const size_t index : launch.arguments) {
      const std::optional<int> place = program_.arguments[index].counters.any()
                                           ? place_in_round(index)
                                           : place_of_data(index, unroller_.buffer_of(index));
      if (place) planned.add_arguments(*place);
    }
  }

  void add_copy(const Copy& copy) {
    if (const std::optional<int> from = place_of_data(copy.to, copy.from)) {
      append_copy(places_[copy.to].value_or(*from), *from, plan_);
    }
  }

 private:
  v1::Backend backend() const { return plan_.program().backend(); }

  int add(v1::PlanArgument argument) {
    *plan_.add_arguments() = std::move(argument);
    return plan_.arguments_size() - 1;
  }

  std::optional<int> place_of_data(size_t argument, size_t buffer) const {
    if (places_[argument].has_value() == places_[buffer].has_value()) return places_[buffer];
    throw BadInput(fmt::format("'{}' and '{}' swap, but the `when` of one leaves it out",
                               program_.arguments[argument].spec->name(),
                               program_.arguments[buffer].spec->name()));
  }

  // An argument that depends on a counter is one of the plan's for each value that it takes.
  std::optional<int> place_in_round(size_t index) {
    std::optional<v1::PlanArgument> planned =
        plan_argument(program_.arguments[index], backend(), unroller_.frame());
    if (!planned) return std::nullopt;
    auto& known = round_places_[index];
    const std::pair key(planned->value(), planned->size_bytes());
    if (const auto found = known.find(key); found != known.end()) return found->second;
    if (plan_.arguments_size() >= kMaxPlanArguments) {
      throw BadInput(
          fmt::format("the loops give their arguments over {} values; tune a problem "
                      "with fewer rounds",
                      kMaxPlanArguments));
    }
    planned->set_name(fmt::format("{}[{}]", planned->name(), known.size()));
    return known[key] = add(std::move(*planned));
  }

  const BoundProgram& program_;
  Unroller& unroller_;
  v1::Plan& plan_;
  std::vector<std::optional<int>> places_;
  std::map<size_t, std::map<std::pair<std::string, uint64_t>, int>> round_places_;
};

// An empty `source` stands for the config's.
v1::Plan plan_of(const Task& task, const Config& config, BoundProgram BoundVariant::* part,
                 std::string source) {
  const v1::Spec& spec = task.spec();
  if (!spec.cannot_run().empty()) {
    throw BadInput(fmt::format("{} cannot be run: {}", spec.name(), spec.cannot_run()));
  }
  const Point point = task.point(config);
  const BoundVariant* variant = task.compiled().variant_of(point);
  if (variant == nullptr) {
    throw BadInput(fmt::format("the config {} names none of the variants", to_string(config)));
  }
  Unroller unroller(point, task.compiled().counters.size());
  const std::vector<Macro> all_macros = macros_of(*variant, unroller.frame());
  std::vector<Macro> macros = all_macros;
  if (part == &BoundVariant::check && !source.empty()) drop_unmentioned(spec, source, macros);
  if (source.empty()) {
    const std::string& own = variant->spec->source();
    source =
        spec.source().empty() || own.empty() ? spec.source() + own : spec.source() + "\n" + own;
  }
  if (spec.backend() == v1::CUDA) drop_template_parameters(source, macros);
  v1::Plan plan;
  *plan.mutable_program() = make_program(spec, macros, source);

  if (part == &BoundVariant::check) {
    // Its names stand for what they did when the config's launches ended.
    unroller.run(variant->program.launches, [](const BoundLaunch& /*launch*/) {});
    unroller.finish(variant->program);
  }
  const BoundProgram& program = variant->*part;
  PlanWriter writer(program, unroller, plan);
  unroller.run(program.launches, [&](const BoundLaunch& launch) {
    about(launch.what(), launch.name(), [&] { writer.add_launch(launch); });
  });
  for (const Copy& copy : unroller.finish(program)) writer.add_copy(copy);
  if (plan.launches().empty()) {
    throw BadInput("every launch's `when` is false, or its loop is empty, so nothing would run");
  }
  if (spec.backend() == v1::CUDA) complete_cuda_plan(all_macros, plan);
  return plan;
}

std::vector<Memory> lay_out(const std::vector<BoundArgument>& arguments, v1::Backend backend) {
  std::vector<Memory> all;
  Frame frame;
  for (const BoundArgument& argument : arguments) {
    if (auto layout = plan_argument(argument, backend, frame)) {
      all.push_back({std::move(*layout), argument.spec});
    }
  }
  return all;
}

}  // namespace

v1::Plan make_plan(const Task& task, const Config& config) {
  return plan_of(task, config, &BoundVariant::program, "");
}

std::optional<v1::Plan> make_reference_plan(const Task& task, const Config& default_config) {
  if (!task.spec().has_reference()) return std::nullopt;
  return plan_of(task, default_config, &BoundVariant::reference, task.spec().reference().source());
}

std::optional<v1::Plan> make_setup_plan(const Task& task, const Config& default_config) {
  if (!task.spec().has_setup()) return std::nullopt;
  return plan_of(task, default_config, &BoundVariant::setup, task.spec().setup().source());
}

std::optional<v1::Plan> make_check_plan(const Task& task, const Config& config) {
  if (!task.spec().has_check()) return std::nullopt;
  return plan_of(task, config, &BoundVariant::check, task.spec().check().source());
}

bool check_follows_reference(const Task& task) {
  return task.spec().has_check() && !reference_writes_check(task.spec());
}

std::vector<Memory> memories(const Task& task) {
  return lay_out(task.compiled().memories, task.spec().backend());
}

std::vector<Memory> check_memories(const Task& task) {
  return lay_out(task.compiled().check_memories, task.spec().backend());
}

}  // namespace shortlist::kernels
