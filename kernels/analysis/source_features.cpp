#include "kernels/analysis/source_features.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cmath>
#include <numeric>

#include "kernels/analysis/counting/count_launch.h"
#include "kernels/analysis/cuda/parse_cuda.h"
#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/analysis/plan_source.h"
#include "kernels/expression/element_type.h"
#include "kernels/program/plan.h"

namespace shortlist::kernels {
namespace {

using analysis::AnalysisError;
using analysis::Macros;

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
  for (const uint64_t size : planned.cluster()) launch.cluster_size *= static_cast<double>(size);
  for (const uint32_t index : planned.arguments()) {
    launch.arguments.push_back(scalar_value(plan.arguments(index)));
  }
  return launch;
}

MemoryLayout layout_of(const v1::Device& device) {
  MemoryLayout layout;
  if (device.type() == "cpu") return layout;
  if (device.subgroup_size() > 0) layout.subgroup_size = std::min(device.subgroup_size(), 128U);
  if (device.cache_line_bytes() > 0) layout.line_bytes = std::min(device.cache_line_bytes(), 1024U);
  // NVIDIA splits its long lines in four. AMD and Intel fetch 64 bytes at a time.
  if (device.has_vendor() && device.vendor().find("NVIDIA") == std::string::npos) {
    layout.sector_bytes = std::min(layout.line_bytes, 64);
  }
  // Intel's narrow subgroups come with 16 banks, and all others with 32.
  layout.banks = std::clamp(layout.subgroup_size, 16, 32);
  return layout;
}

LaunchCounts count(analysis::Trace trace, const analysis::Launch& launch, const v1::Plan& plan,
                   const v1::PlanLaunch& planned, const MemoryLayout& layout) {
  std::vector<double> sizes;
  const double static_bytes = trace.used_local_bytes;
  double local_bytes = static_bytes + static_cast<double>(planned.shared_bytes());
  for (const uint32_t index : planned.arguments()) {
    sizes.push_back(static_cast<double>(plan.arguments(index).size_bytes()));
    if (plan.arguments(index).kind() == v1::Argument::LOCAL) local_bytes += sizes.back();
  }
  LaunchCounts counts = analysis::count_launch(std::move(trace), launch, sizes, layout);
  counts.local_bytes = local_bytes;
  counts.static_local_bytes = static_bytes;
  return counts;
}

// The middle group stands for all, unless it has little to do, as on the diagonal of a triangle.
analysis::Trace trace_busy_group(const analysis::Program& program, const analysis::Function& kernel,
                                 analysis::Launch launch) {
  analysis::Trace trace = analysis::trace_kernel(program, kernel, launch);
  if (!trace.skips_by_position) return trace;
  // More than the handling of an edge adds.
  constexpr double kClearlyMore = 1.5;
  const auto work = [](const analysis::Trace& of) {
    return static_cast<double>(of.operations.size() + of.memory_operations.size());
  };
  for (const double x : {0.25, 0.75}) {
    launch.position = {x, 1 - x, 0.5};
    analysis::Trace other = analysis::trace_kernel(program, kernel, launch);
    if (work(other) > kClearlyMore * work(trace)) trace = std::move(other);
  }
  return trace;
}

void sum_launches(ConfigAnalysis& config) {
  using F = SourceFeatures;
  for (const auto field :
       {&F::float_operations, &F::double_operations, &F::integer_operations, &F::special_operations,
        &F::global_loads, &F::global_stores, &F::local_loads, &F::local_stores, &F::constant_loads,
        &F::global_traffic_bytes, &F::local_traffic_bytes, &F::barriers, &F::atomics,
        &F::branches}) {
    config.features.*field = 0;
    for (const auto& launch : config.launches) config.features.*field += launch.work_item.*field;
  }
  for (const auto field : {&F::local_array_bytes, &F::private_array_bytes}) {
    for (const auto& launch : config.launches) {
      config.features.*field = std::fmax(config.features.*field, launch.work_item.*field);
    }
  }
}

size_t hash_plan(const v1::Plan& plan, const analysis::Program& program, const Macros& macros) {
  size_t hash = program.token_hash;
  const auto add = [&](const auto&... parts) { (boost::hash_combine(hash, parts), ...); };
  for (const std::string& name : program.macro_symbols) {
    if (const auto macro = macros.find(name); macro != macros.end()) add(macro->second);
  }
  for (const auto& [name, value] : macros) {
    if (plan.program().backend() == v1::CUDA && analysis::is_toolkit_macro(name)) add(name, value);
  }
  for (const v1::PlanLaunch& launch : plan.launches()) {
    add(launch.shared_bytes(), launch.cooperative(),
        boost::hash_range(launch.cluster().begin(), launch.cluster().end()));
    add(launch.kernel(), boost::hash_range(launch.global().begin(), launch.global().end()),
        boost::hash_range(launch.local().begin(), launch.local().end()));
    for (const uint32_t index : launch.arguments()) {
      const v1::PlanArgument& argument = plan.arguments(index);
      add(argument.name(), argument.value(), argument.size_bytes());
    }
  }
  return hash;
}

}  // namespace

struct SourceAnalyser::State {
  explicit State(const Task& analysed)
      : task(analysed),
        cache(analysis::cache_for(task.spec().backend(), task.device())),
        layout(layout_of(task.device())) {}

  ConfigAnalysis analyse(std::span<const Value> point) {
    if (!task.spec().cannot_run().empty()) throw AnalysisError(task.spec().cannot_run());
    const v1::Plan plan = make_plan(task, task.config(point));
    const Macros macros = analysis::macros_of(plan, task.device());
    const auto program = cache.parse(plan.program().source(), macros);
    std::vector<std::optional<analysis::Number>> symbols;
    for (const std::string& symbol : program->symbols) {
      const auto macro = macros.find(symbol);
      symbols.push_back(macro != macros.end() ? analysis::parse_number(macro->second)
                                              : analysis::predefined_constant(symbol));
    }

    const v1::PlanLaunch& main =
        plan.launches_size() == 1 ? plan.launches(0) : main_launch(plan, task.shape(point));
    ConfigAnalysis result;
    for (const v1::PlanLaunch& planned : plan.launches()) {
      const analysis::Function* kernel = analysis::find_kernel(*program, plan, planned);
      if (kernel == nullptr) {
        throw AnalysisError("the source has no kernel named " + planned.kernel());
      }
      analysis::Launch launch = describe(plan, planned);
      launch.symbols = symbols;
      analysis::Trace trace = trace_busy_group(*program, *kernel, launch);
      const SourceFeatures features = trace.features;
      if (&planned == &main) {
        result.features = features;
        result.features.pattern = analysis::name_pattern(trace);
      }
      result.launches.push_back({features, count(std::move(trace), launch, plan, planned, layout)});
    }
    sum_launches(result);
    if (program->is_portable) result.plan_hash = hash_plan(plan, *program, macros);
    return result;
  }

  Task task;
  analysis::ParseCache& cache;
  MemoryLayout layout;
};

SourceAnalyser::SourceAnalyser(const Task& task) : state_(std::make_shared<State>(task)) {}

std::vector<size_t> SourceAnalyser::quickest_order(std::span<const Point> points) const {
  const Task& task = state_->task;
  const std::set<std::string> switches = state_->cache.switches(task.spec().source());
  std::vector<size_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t axis = 0; axis < task.axes().size(); ++axis) {
    if (!switches.contains(task.axes()[axis].name)) continue;
    std::ranges::stable_sort(order,
                             [&](size_t a, size_t b) { return points[a][axis] < points[b][axis]; });
  }
  return order;
}

ConfigAnalysis SourceAnalyser::analyse(std::span<const Value> point) const {
  try {
    return state_->analyse(point);
  } catch (const std::exception& error) {
    return {.failure = error.what()};
  }
}

}  // namespace shortlist::kernels
