// Compiles a spec's expressions for one problem and device.

#include "kernels/spec/compiled_task.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "kernels/base/records.h"
#include "kernels/spec/declared_groups.h"
#include "kernels/spec/loops.h"
#include "kernels/spec/program_binder.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;
using Texts = google::protobuf::RepeatedPtrField<std::string>;

// An exception takes about as long as this many steps of evaluation.
constexpr uint64_t kStepsPerFailure = 2000;

std::vector<Axis> collect_axes(const Task::Compiled& task) {
  std::vector<Axis> axes;
  std::map<std::string, std::set<Value>> seen;
  const auto add = [&](const std::string& name, const Value& value) {
    if (!seen.contains(name)) axes.push_back({name});
    if (!seen[name].insert(value).second) return;
    std::ranges::find(axes, name, &Axis::name)->values.push_back(value);
    if (axes.size() > kMaxInputs || seen[name].size() >= kMaxValues) {
      throw SpecError(name, fmt::format("'{}' passes the limit of {} parameters, or of {} values "
                                        "for one",
                                        name, kMaxInputs - 1, kMaxValues - 1));
    }
  };
  for (int i = 0; i < task.group.spec().variants_size(); ++i) {
    if (task.has_named_variants()) add(kVariantKey, task.group.spec().variants(i).name());
    for (const ParameterValues& parameter : task.parameters[i]) {
      for (const Value& value : parameter.values) add(parameter.name, value);
    }
  }
  return axes;
}

// Binds one variant.
class Binder {
 public:
  Binder(const Task::Compiled& task, const v1::Variant& variant,
         const std::vector<ParameterValues>& parameters, Compiler& compiler)
      : task_(task),
        device_(task.group.device()),
        scope_(compiler, device_, task.problem),
        bound_{.spec = &variant} {
    const v1::Spec& spec = task.group.spec();
    std::vector<const v1::Definition*> definitions;
    for (const auto* list : {&spec.definitions(), &variant.definitions()}) {
      for (const v1::Definition& definition : *list) {
        scope_.add(definition);
        // A `let` that overrides a `define` is still a macro.
        if (definition.is_macro() || list == &variant.definitions()) {
          definitions.push_back(&definition);
        }
      }
    }
    if (task.has_named_variants()) scope_.add(kVariantKey, Expression::constant(variant.name()));
    for (const ParameterValues& parameter : parameters) bind_parameter(parameter);
    for (size_t i = 0; i < task.counters.size(); ++i) {
      scope_.add_counter(task.counters[i], task.axes.size() + i);
    }
    for (const Axis& axis : task.axes) {
      scope_.forbid(axis.name, fmt::format("is no parameter of variant '{}'", variant.name()));
    }
    for (const v1::Definition* definition : definitions) bind_definition(*definition);
    for (const std::string& condition : variant.conditions()) bind_condition(condition);
    bind_hints(variant.hints());
    bind_programs(task, scope_, bound_);
    if (auto rule = rule_of_unrolling(task, bound_.program.launches)) {
      bound_.rules.push_back(std::move(*rule));
    }
    std::vector<const BoundLaunch*> path;
    bind_limits(bound_.program.launches, path);
    bind_scratch();
  }

  Scope& scope() { return scope_; }
  BoundVariant take() { return std::move(bound_); }

 private:
  void bind_parameter(const ParameterValues& parameter) {
    const auto axis = std::ranges::find(task_.axes, parameter.name, &Axis::name);
    Domain domain{.axis = static_cast<size_t>(axis - task_.axes.begin())};
    std::map<Value, uint16_t> unused;
    for (const Value& value : axis->values) unused.emplace(value, unused.size());
    for (const Value& value : parameter.values) {
      const auto found = unused.extract(value);
      if (found.empty()) continue;
      if (found.key() == parameter.preferred) {
        domain.preferred = domain.values.size();
        domain.has_default = parameter.has_default;
      }
      domain.values.push_back(found.mapped());
    }
    const Expression input = Expression::input(domain.axis);
    scope_.add(parameter.name, input);
    bound_.macros.emplace_back(parameter.name, input);
    bound_.domains.push_back(std::move(domain));
    if (parameter.has_none) {
      bound_.rules.push_back({Expression::constant(false),
                              fmt::format("the empty list of values for {}", parameter.name)});
    }
  }

  void bind_definition(const v1::Definition& definition) {
    const Expression meaning = scope_.resolve(definition.name());
    const auto same = [&](const auto& macro) { return macro.first == definition.name(); };
    if (definition.is_macro() && std::ranges::none_of(bound_.macros, same)) {
      scope_.confine(meaning, definition.expression(), {});
      bound_.macros.emplace_back(definition.name(), meaning);
    }
  }

  void bind_condition(const std::string& text) {
    const Expression condition = scope_.compile(text);
    bound_.links.push_back(condition.inputs());
    for (const Expression& part : condition.conjuncts()) {
      if (part.uses_absent()) continue;
      bound_.rules.push_back({part, fmt::format("the condition `{:.200}`", text)});
    }
  }

  void add_figure(double Shape::* field, const std::string& text) {
    const Expression expression = scope_.compile(text);
    if (expression.is_known()) bound_.figures.emplace_back(field, expression);
  }

  void bind_hints(const v1::Hints& hints) {
    add_figure(&Shape::operations, hints.operations());
    add_figure(&Shape::global_traffic_bytes, hints.global_traffic_bytes());
    add_figure(&Shape::local_traffic_bytes, hints.local_traffic_bytes());
    add_figure(&Shape::registers, hints.registers());
    add_figure(&Shape::vector_width, hints.vector_width());
    add_figure(&Shape::barriers, hints.barriers());
    add_figure(&Shape::unrolled_operations, hints.unrolled_operations());
    scope_.compile(hints.local_bytes());
  }

  // `loop` is the outermost one round the launch, if there is any, with nothing else in it.
  void add_limit(const std::string& when, const std::string& amount, uint64_t most,
                 const std::string& what, const BoundLaunch* loop = nullptr) {
    if (device_.name().empty() || most == 0 || most > INT64_MAX) return;
    const std::string unless = when.empty() ? "" : fmt::format("not ({}) or ", when);
    const Expression test =
        scope_.compile(fmt::format("{}({}) <= {}", unless, amount, most), task_.counter_inputs);
    if (!test.is_known()) return;
    const Rule rule{test, fmt::format("the device's limit of {} {}", most, what), true};
    bound_.rules.push_back(loop == nullptr ? rule : in_every_round(task_, *loop, rule));
  }

  // `path` has the loops round the launches, outermost first.
  void bind_limits(std::vector<BoundLaunch>& launches, std::vector<const BoundLaunch*>& path) {
    for (BoundLaunch& launch : launches) {
      if (launch.is_loop()) {
        path.push_back(&launch);
        bind_limits(launch.launches, path);
        path.pop_back();
        continue;
      }
      BoundLaunch alone = launch;
      for (size_t depth = path.size(); depth > 0; --depth) {
        BoundLaunch outer = *path[depth - 1];
        outer.launches = {alone};
        alone = std::move(outer);
      }
      bind_limits(launch, path.empty() ? nullptr : &alone);
    }
  }

  uint32_t largest_group(const BoundLaunch& launch) const {
    const bool allows_more =
        device_.max_declared_work_group_size() > device_.max_work_group_size() &&
        declares_work_group(task_.group.spec().source() + "\n" + bound_.spec->source(),
                            launch.spec->kernel());
    return allows_more ? device_.max_declared_work_group_size() : device_.max_work_group_size();
  }

  void bind_limits(BoundLaunch& launch, const BoundLaunch* loop) {
    const Texts& local = launch.spec->local();
    const std::string& when = launch.spec->when();
    if (!local.empty()) {
      add_limit(when, fmt::format("({})", fmt::join(local, ") * (")), largest_group(launch),
                "work-items in a work-group", loop);
    }
    for (int i = 0; i < std::min(local.size(), device_.max_work_item_sizes_size()); ++i) {
      add_limit(when, local[i], device_.max_work_item_sizes(i),
                fmt::format("work-items in dimension {} of a work-group", i), loop);
    }
    std::vector<std::string> terms;
    if (const std::string& hint = bound_.spec->hints().local_bytes(); !hint.empty()) {
      terms.push_back("(" + hint + ")");
    }
    if (!launch.shared_bytes.empty()) terms.push_back("(" + launch.spec->shared_bytes() + ")");
    for (const size_t index : launch.arguments) {
      const Argument& argument = *bound_.program.arguments[index].spec;
      if (argument.kind() == Argument::LOCAL) terms.push_back(bytes_expression(argument));
    }
    if (terms.empty()) return;
    const std::string total = fmt::to_string(fmt::join(terms, " + "));
    launch.local_bytes = scope_.compile(total, task_.counter_inputs);
    add_limit(when, total, device_.local_memory_bytes(), "bytes of local memory", loop);
  }

  void bind_scratch() {
    std::string total = "0";
    for (const BoundArgument& argument : bound_.program.arguments) {
      if (argument.spec->access() != Argument::SCRATCH) continue;
      const std::string bytes = bytes_expression(*argument.spec);
      total += " + " + bytes;
      add_limit("", bytes, device_.max_allocation_bytes(),
                fmt::format("bytes in a buffer, for '{}'", argument.spec->name()));
    }
    if (!bound_.program.launches.empty()) add_figure(&Shape::scratch_bytes, total);
  }

  const Task::Compiled& task_;
  const v1::Device& device_;
  Scope scope_;
  BoundVariant bound_;
};

void check_requirements(const v1::Spec& spec, Scope& scope) {
  for (const v1::Requirement& requirement : spec.requirements()) {
    const std::string& text = requirement.condition();
    if (!text.empty() && scope.compile(text).uses_absent()) continue;
    if (scope.evaluate(text).truth()) continue;
    throw SpecError(text, requirement.message().empty()
                              ? fmt::format("{} requires `{:.200}`", spec.name(), text)
                              : fmt::format("{}: {:.1000}", spec.name(), requirement.message()));
  }
}

// A top-level name needs to make sense in only one variant.
void check_definitions(const v1::Spec& spec, std::vector<Binder>& binders) {
  for (const v1::Definition& definition : spec.definitions()) {
    for (Binder& binder : binders) {
      try {
        binder.scope().resolve(definition.name());
        break;
      } catch (const SpecError&) {
        if (&binder == &binders.back()) throw;
      }
    }
  }
}

}  // namespace

bool Rule::holds(Frame& frame) const {
  try {
    return passes(frame);
  } catch (const BadInput&) {
    frame.begin(0);
    frame.charge(kStepsPerFailure);
    return if_failing;
  }
}

Task::Compiled::Compiled(v1::Group request) : group(std::move(request)) {
  const v1::Spec& spec = group.spec();
  check_spec(spec);
  problem = complete_problem(group);
  *group.mutable_problem() = to_proto(problem);
  counters = counter_names(spec);

  Compiler compiler;
  Scope common = common_scope(compiler);
  check_requirements(spec, common);
  parameters = work_out_parameters(group, problem);
  axes = collect_axes(*this);
  if (axes.size() + counters.size() > kMaxInputs) {
    throw BadInput(
        fmt::format("the spec has over {} parameters and loop counters", kMaxInputs - 1));
  }
  for (size_t i = 0; i < counters.size(); ++i) counter_inputs.set(axes.size() + i);
  memories = bind_memories(spec.arguments(), common);
  check_memories = bind_memories(spec.check().arguments(), common);
  std::vector<Binder> binders;
  binders.reserve(spec.variants_size());
  for (int i = 0; i < spec.variants_size(); ++i) {
    variants.push_back(
        binders.emplace_back(*this, spec.variants(i), parameters[i], compiler).take());
  }
  check_definitions(spec, binders);
}

const BoundVariant* Task::Compiled::variant_of(std::span<const Value> point) const {
  if (point.size() != axes.size()) return nullptr;
  if (!has_named_variants()) return variants.data();
  const auto found = std::ranges::find(axes[0].values, point[0]);
  return found == axes[0].values.end() ? nullptr : &variants[found - axes[0].values.begin()];
}

Scope Task::Compiled::common_scope(Compiler& compiler) const {
  Scope scope(compiler, group.device(), problem);
  for (const v1::Definition& definition : group.spec().definitions()) scope.add(definition);
  const std::string reason =
      "depends on the config, which requirements and the app's buffers and images may not, nor "
      "the check's";
  if (has_named_variants()) scope.forbid(kVariantKey, reason);
  for (const std::string& counter : counters) scope.forbid(counter, kOutsideItsLoop);
  for (const v1::Variant& variant : group.spec().variants()) {
    for (const v1::Parameter& own : variant.parameters()) scope.forbid(own.name(), reason);
    for (const v1::Definition& own : variant.definitions()) scope.forbid(own.name(), reason);
  }
  return scope;
}

}  // namespace shortlist::kernels
