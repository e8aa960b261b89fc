#include "kernels/analysis/source_features.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/analysis/interpreter/trace.h"
#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/parser/parse_cache.h"
#include "kernels/analysis/parser/predefined.h"
#include "kernels/expression/element_type.h"
#include "kernels/program/plan.h"

namespace shortlist::kernels {
namespace {

using analysis::AnalysisError;
using analysis::Macros;

// Takes the next word, in which double quotes guard spaces.
std::string take_option(std::string_view& options) {
  options.remove_prefix(std::min(options.find_first_not_of(' '), options.size()));
  std::string word;
  for (bool quoted = false; !options.empty() && (quoted || options[0] != ' ');
       options.remove_prefix(1)) {
    if (options[0] == '"') {
      quoted = !quoted;
    } else {
      word += options[0];
    }
  }
  return word;
}

Macros macros_of(std::string_view options) {
  Macros macros;
  while (!options.empty()) {
    const std::string option = take_option(options);
    if (!option.starts_with("-D")) continue;
    const std::string definition = option == "-D" ? take_option(options) : option.substr(2);
    const size_t equals = definition.find('=');
    macros[definition.substr(0, equals)] =
        equals == std::string::npos ? "1" : definition.substr(equals + 1);
  }
  return macros;
}

const v1::PlanLaunch& main_launch(const v1::Plan& plan, const Shape& shape) {
  if (plan.launches().empty()) throw AnalysisError("the config launches nothing");
  const auto same = [](const auto& sizes, const std::array<double, 3>& wanted) {
    return sizes.size() <= 3 && std::equal(sizes.begin(), sizes.end(), wanted.begin());
  };
  for (const v1::PlanLaunch& launch : plan.launches()) {
    if (same(launch.global(), shape.global) && same(launch.local(), shape.local) &&
        launch.local().empty() == std::isnan(shape.local[0])) {
      return launch;
    }
  }
  return plan.launches(0);
}

double scalar_value(const v1::PlanArgument& argument) {
  if (argument.kind() != v1::Argument::SCALAR) return kUnknown;
  const std::optional<ElementType> type = parse_type(argument.type());
  if (!type || type->kind == ElementType::Kind::kBytes || type->components != 1 ||
      argument.value().size() != type->bytes()) {
    return kUnknown;
  }
  return decode(*type, argument.value().data());
}

analysis::Launch describe(const v1::Plan& plan, const v1::PlanLaunch& planned) {
  // Where the driver chooses, it is taken to fill groups along the first dimension.
  constexpr uint64_t kUsualGroup = 64;
  analysis::Launch launch;
  for (int axis = 0; axis < std::min(planned.global_size(), 3); ++axis) {
    const uint64_t global = planned.global(axis);
    const uint64_t chosen = axis == 0 ? std::min(global, kUsualGroup) : 1;
    launch.local[axis] = axis < planned.local_size() ? planned.local(axis) : chosen;
    launch.groups[axis] = std::ceil(global / launch.local[axis]);
  }
  for (const uint32_t index : planned.arguments()) {
    launch.arguments.push_back(scalar_value(plan.arguments(index)));
  }
  return launch;
}

// Preprocessing is most of the cost, and a kernel's tasks have their programs in common.
analysis::ParseCache& cache_for(const v1::Device& device) {
  using analysis::ParseCache;
  using analysis::predefined_macros;
  static std::array<ParseCache, 4> caches{
      ParseCache(predefined_macros(false, false)), ParseCache(predefined_macros(false, true)),
      ParseCache(predefined_macros(true, false)), ParseCache(predefined_macros(true, true))};
  const bool has_double = !device.has_has_double() || device.has_double();
  const bool has_images = !device.has_has_images() || device.has_images();
  return caches.at((has_double ? 2 : 0) + (has_images ? 1 : 0));
}

}  // namespace

struct SourceAnalyser::State {
  explicit State(const Task& analysed) : task(analysed), cache(cache_for(task.device())) {}

  SourceFeatures analyse(std::span<const Value> point) {
    if (!task.spec().cannot_run().empty()) throw AnalysisError(task.spec().cannot_run());
    const v1::Plan plan = make_plan(task, task.config(point));
    const v1::PlanLaunch& planned =
        plan.launches_size() == 1 ? plan.launches(0) : main_launch(plan, task.shape(point));
    const Macros macros = macros_of(plan.program().build_options());
    const auto program = cache.parse(plan.program().source(), macros);
    const auto kernel =
        std::ranges::find(program->functions, planned.kernel(), &analysis::Function::name);
    if (kernel == program->functions.end()) {
      throw AnalysisError("the source has no kernel named " + planned.kernel());
    }

    analysis::Launch launch = describe(plan, planned);
    for (const std::string& symbol : program->symbols) {
      const auto macro = macros.find(symbol);
      launch.symbols.push_back(macro != macros.end() ? analysis::parse_number(macro->second)
                                                     : analysis::predefined_constant(symbol));
    }
    analysis::Trace trace = analysis::trace_kernel(*program, *kernel, launch);
    trace.features.pattern = analysis::name_pattern(trace);
    return trace.features;
  }

  Task task;
  analysis::ParseCache& cache;
};

SourceAnalyser::SourceAnalyser(const Task& task) : state_(std::make_shared<State>(task)) {}

SourceFeatures SourceAnalyser::features(std::span<const Value> point, std::string* why) const {
  if (why != nullptr) why->clear();
  try {
    return state_->analyse(point);
  } catch (const std::exception& error) {
    if (why != nullptr) *why = error.what();
    return {};
  }
}

}  // namespace shortlist::kernels
