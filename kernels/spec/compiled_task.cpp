// Compiles a spec's expressions for one problem and device.

#include "kernels/spec/compiled_task.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/records.h"
#include "kernels/expression/element_type.h"
#include "kernels/spec/data_flow.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;
using Arguments = google::protobuf::RepeatedPtrField<Argument>;
using Texts = google::protobuf::RepeatedPtrField<std::string>;

// An exception takes about as long as this many steps of evaluation.
constexpr uint64_t kStepsPerFailure = 2000;

std::vector<Expression> compile_all(const Texts& texts, Scope& scope) {
  std::vector<Expression> all;
  for (const std::string& text : texts) all.push_back(scope.compile(text));
  return all;
}

const std::string& name_of(const BoundArgument& argument) { return argument.spec->name(); }

std::string type_expression(const Argument& argument) {
  return parse_type(argument.type()) ? "'" + argument.type() + "'" : argument.type();
}

std::string bytes_expression(const Argument& argument) {
  return fmt::format("(({}) * sizeof(({})) if ({}) else 0)", argument.size(0),
                     type_expression(argument), argument.when().empty() ? "1" : argument.when());
}

Expression bind_type(const Argument& argument, Scope& scope) {
  try {
    return scope.compile(type_expression(argument));
  } catch (const SpecError& error) {
    if (error.subject() != argument.type()) throw;
    const std::vector<std::string> types{"char", "uchar", "short", "ushort", "int",    "uint",
                                         "long", "ulong", "half",  "float",  "double", "bytes"};
    throw SpecError(argument.type(),
                    fmt::format("argument '{}' has the unknown type '{:.80}'; {} (As an "
                                "expression: {})",
                                argument.name(), argument.type(),
                                suggest_spelling(argument.type(), types), error.what()));
  }
}

BoundArgument bind_argument(const Argument& argument, Scope& scope) {
  const bool is_scalar = argument.kind() == Argument::SCALAR;
  return {.spec = &argument,
          .type = bind_type(argument, scope),
          .when = scope.compile(argument.when()),
          .value = scope.compile(is_scalar ? argument.fill().expression() : ""),
          .size = compile_all(argument.size(), scope)};
}

// The worker evaluates these, but a mistake in one should show before any work is done.
void check_contents(const Argument& argument, Scope& scope, Scope& with_index) {
  for (const v1::Fill* fill : {&argument.fill(), &argument.expected()}) {
    with_index.compile(fill->expression());
    scope.compile(fill->random().low());
    scope.compile(fill->random().high());
  }
  with_index.compile(argument.compare());
  scope.compile(argument.tolerance().absolute());
  scope.compile(argument.tolerance().relative());
  scope.compile(argument.tolerance().total());
}

std::vector<BoundArgument> bind_memories(const Arguments& arguments, Scope& common) {
  Scope with_index = common;
  with_index.add("i", Expression::input(0));
  std::vector<BoundArgument> memories;
  for (const Argument& argument : arguments) {
    if (!is_apps_memory(argument)) continue;
    memories.push_back(bind_argument(argument, common));
    check_contents(argument, common, with_index);
  }
  return memories;
}

std::vector<Axis> collect_axes(const v1::Spec& spec, bool named) {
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
  for (const v1::Variant& variant : spec.variants()) {
    if (named) add(kVariantKey, variant.name());
    for (const v1::Parameter& parameter : variant.parameters()) {
      for (const v1::Value& value : parameter.values()) add(parameter.name(), from_proto(value));
    }
  }
  return axes;
}

// Binds one variant.
class Binder {
 public:
  Binder(const Task::Compiled& task, const v1::Variant& variant, Compiler& compiler)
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
    for (const v1::Parameter& parameter : variant.parameters()) bind_parameter(parameter);
    for (const Axis& axis : task.axes) {
      scope_.forbid(axis.name, fmt::format("is no parameter of variant '{}'", variant.name()));
    }
    for (const v1::Definition* definition : definitions) bind_definition(*definition);
    for (const std::string& condition : variant.conditions()) bind_condition(condition);
    bind_hints(variant.hints());
    bound_.program = bind_program(variant);
    if (spec.has_reference()) {
      bound_.reference = reference_writes_check(spec)
                             ? bind_program(spec.reference(), task.check_memories)
                             : bind_program(spec.reference());
    }
    if (spec.has_setup()) bound_.setup = bind_program(spec.setup());
    if (spec.has_check()) bound_.check = bind_check(spec.check());
    for (BoundLaunch& launch : bound_.program.launches) bind_limits(launch);
    bind_scratch();
  }

  Scope& scope() { return scope_; }
  BoundVariant take() { return std::move(bound_); }

 private:
  void bind_parameter(const v1::Parameter& parameter) {
    const auto axis = std::ranges::find(task_.axes, parameter.name(), &Axis::name);
    Domain domain{.axis = static_cast<size_t>(axis - task_.axes.begin())};
    std::map<Value, uint16_t> unused;
    for (const Value& value : axis->values) unused.emplace(value, unused.size());
    for (const v1::Value& entry : parameter.values()) {
      const auto found = unused.extract(from_proto(entry));
      if (found.empty()) continue;
      if (found.key() == from_proto(parameter.default_value())) {
        domain.preferred = domain.values.size();
        domain.has_default = true;
      }
      domain.values.push_back(found.mapped());
    }
    const Expression input = Expression::input(domain.axis);
    scope_.add(parameter.name(), input);
    bound_.macros.emplace_back(parameter.name(), input);
    bound_.domains.push_back(std::move(domain));
  }

  void bind_definition(const v1::Definition& definition) {
    const Expression meaning = scope_.resolve(definition.name());
    const auto same = [&](const auto& macro) { return macro.first == definition.name(); };
    if (definition.is_macro() && std::ranges::none_of(bound_.macros, same)) {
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

  // Puts each in the place of the argument that has its name, or else at the end.
  void add_arguments(const Arguments& arguments, BoundProgram& program) {
    for (const Argument& argument : arguments) {
      const auto same = std::ranges::find(program.arguments, argument.name(), name_of);
      if (same == program.arguments.end()) {
        program.arguments.push_back(bound_argument(argument));
      } else if (is_apps_memory(*same->spec)) {
        throw SpecError(argument.name(), fmt::format("argument '{}' is the app's, so it cannot be "
                                                     "replaced",
                                                     argument.name()));
      } else {
        *same = bound_argument(argument);
      }
    }
  }

  BoundArgument bound_argument(const Argument& argument) {
    for (const auto* memories : {&task_.memories, &task_.check_memories}) {
      const auto found = std::ranges::find(*memories, &argument, &BoundArgument::spec);
      if (found != memories->end()) return *found;
    }
    return bind_argument(argument, scope_);
  }

  void add_launch(const v1::Launch& launch, BoundProgram& program) {
    std::vector<std::string> names;
    std::ranges::transform(program.arguments, std::back_inserter(names), name_of);
    BoundLaunch bound{&launch, scope_.compile(launch.when()), compile_all(launch.global(), scope_),
                      compile_all(launch.local(), scope_)};
    for (const std::string& name : launch.arguments()) {
      bound.arguments.push_back(std::ranges::find(names, name) - names.begin());
      if (bound.arguments.back() < names.size()) continue;
      throw SpecError(name,
                      fmt::format("the launch of '{}' names the unknown argument '{:.80}'; {}",
                                  launch.kernel(), name, suggest_spelling(name, names)));
    }
    program.launches.push_back(std::move(bound));
  }

  template <typename Part>
  BoundProgram bind_program(const Part& part, const std::vector<BoundArgument>& more = {}) {
    BoundProgram program;
    add_arguments(task_.group.spec().arguments(), program);
    program.arguments.insert(program.arguments.end(), more.begin(), more.end());
    add_arguments(part.arguments(), program);
    for (const v1::Launch& launch : part.launches()) add_launch(launch, program);
    return program;
  }

  BoundProgram bind_check(const v1::Helper& check) {
    BoundProgram program{.arguments = bound_.program.arguments};
    add_arguments(check.arguments(), program);
    for (const v1::Launch& launch : check.launches()) {
      // A launch that is for other variants may use names that this one lacks.
      const Expression when = scope_.compile(launch.when());
      const bool is_fixed = task_.has_named_variants() && when.is_known() && when.inputs().none();
      if (!is_fixed || scope_.evaluate(launch.when()).truth()) add_launch(launch, program);
    }
    return program;
  }

  void add_limit(const std::string& when, const std::string& amount, uint64_t most,
                 const std::string& what) {
    if (device_.name().empty() || most == 0 || most > INT64_MAX) return;
    const std::string unless = when.empty() ? "" : fmt::format("not ({}) or ", when);
    const Expression test = scope_.compile(fmt::format("{}({}) <= {}", unless, amount, most));
    if (!test.is_known()) return;
    bound_.rules.push_back({test, fmt::format("the device's limit of {} {}", most, what), true});
  }

  void bind_limits(BoundLaunch& launch) {
    const Texts& local = launch.spec->local();
    const std::string& when = launch.spec->when();
    if (!local.empty()) {
      add_limit(when, fmt::format("({})", fmt::join(local, ") * (")), device_.max_work_group_size(),
                "work-items in a work-group");
    }
    for (int i = 0; i < std::min(local.size(), device_.max_work_item_sizes_size()); ++i) {
      add_limit(when, local[i], device_.max_work_item_sizes(i),
                fmt::format("work-items in dimension {} of a work-group", i));
    }
    std::vector<std::string> terms;
    if (const std::string& hint = bound_.spec->hints().local_bytes(); !hint.empty()) {
      terms.push_back("(" + hint + ")");
    }
    for (const size_t index : launch.arguments) {
      const Argument& argument = *bound_.program.arguments[index].spec;
      if (argument.kind() == Argument::LOCAL) terms.push_back(bytes_expression(argument));
    }
    if (terms.empty()) return;
    const std::string total = fmt::to_string(fmt::join(terms, " + "));
    launch.local_bytes = scope_.compile(total);
    add_limit(when, total, device_.local_memory_bytes(), "bytes of local memory");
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
    return test.holds(frame);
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
  axes = collect_axes(spec, has_named_variants());

  Compiler compiler;
  Scope common = common_scope(compiler);
  check_requirements(spec, common);
  memories = bind_memories(spec.arguments(), common);
  check_memories = bind_memories(spec.check().arguments(), common);
  std::vector<Binder> binders;
  binders.reserve(spec.variants_size());
  for (const v1::Variant& variant : spec.variants()) {
    variants.push_back(binders.emplace_back(*this, variant, compiler).take());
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
  for (const Axis& axis : axes) scope.forbid(axis.name, reason);
  for (const v1::Variant& variant : group.spec().variants()) {
    for (const v1::Definition& own : variant.definitions()) scope.forbid(own.name(), reason);
  }
  return scope;
}

}  // namespace shortlist::kernels
