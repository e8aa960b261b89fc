#include "datasets/formats/header/problem_guard.h"

#include <fmt/core.h>

#include <climits>

#include "datasets/formats/header/c_expressions.h"
#include "kernels/base/records.h"
#include "kernels/expression/element_type.h"
#include "kernels/spec/compiled_task.h"

namespace shortlist::datasets {
namespace {

using kernels::Expression;
using kernels::Value;

// The keys' values, in the spec's order.
std::vector<Value> key_values(const kernels::Task& task) {
  std::vector<Value> values;
  for (const v1::ProblemKey& key : task.spec().problem()) {
    values.push_back(task.problem().at(key.name()));
  }
  return values;
}

// The config is constant here, and the problem's sizes are the inputs.
class Guard {
 public:
  explicit Guard(const kernels::Task& task)
      : task_(task),
        scope_(compiler_, task.device(), task.problem()),
        expressions_(key_values(task)) {
    for (int i = 0; i < task.spec().problem_size(); ++i) add_key(task.spec().problem(i), i);
  }

  void add_config(const kernels::Config& config) {
    const v1::Spec& spec = task_.spec();
    const v1::Variant& variant = *task_.compiled().variant_of(task_.point(config))->spec;
    for (const auto* list : {&spec.definitions(), &variant.definitions()}) {
      for (const v1::Definition& definition : *list) scope_.add(definition);
    }
    for (const auto& [name, value] : config) scope_.add(name, Expression::constant(value));
    for (const v1::Launch& launch : variant.launches()) add_counters(launch);

    for (const v1::Requirement& requirement : spec.requirements()) {
      keep_truth(requirement.condition());
    }
    for (const std::string& condition : variant.conditions()) keep_truth(condition);
    for (const v1::Parameter& parameter : variant.parameters()) keep(parameter.values_expression());
    for (const auto* list : {&spec.definitions(), &variant.definitions()}) {
      for (const v1::Definition& definition : *list) {
        if (definition.is_macro()) keep(definition.name());
      }
    }
    for (const auto* list : {&spec.arguments(), &variant.arguments()}) {
      for (const v1::Argument& argument : *list) add_argument(argument);
    }
    for (const v1::Launch& launch : variant.launches()) add_launch(launch);
  }

  std::string body() const { return expressions_.function_body(tests_); }

 private:
  void add_key(const v1::ProblemKey& key, size_t index) {
    const std::string& name = key.name();
    if (!is_size(key, task_)) {
      const std::string fallback = key.default_value().empty()
                                       ? kernels::from_proto(key.choices(0)).repr()
                                       : key.default_value();
      // Text is no whole number, so another default leaves the key unknown.
      expressions_.set_default(
          index, scope_.compile(fmt::format("0 if ({}) == {} else ''", fallback, name)));
      return;
    }
    expressions_.set_default(index, scope_.compile(key.default_value()));
    scope_.add(name, Expression::input(index));
    keep(fmt::format("{} >= ({})", name, key.minimum().empty() ? "1" : key.minimum()));
    if (!key.maximum().empty()) keep(fmt::format("{} <= ({})", name, key.maximum()));
  }

  // A counter has no one value, so whatever is combined with it has to stay as it is.
  void add_counters(const v1::Launch& launch) {
    if (!launch.has_loop()) return;
    scope_.add(launch.loop().counter(), Expression::absent("it is a loop's counter"));
    for (const v1::Launch& inner : launch.loop().launches()) add_counters(inner);
  }

  void add_argument(const v1::Argument& argument) {
    keep_truth(argument.when());
    if (!kernels::parse_type(argument.type())) keep(argument.type());
    if (argument.kind() == v1::Argument::LOCAL) keep(argument.size(0));
  }

  // With the same local sizes and local memory, a launch stays within the device's limits.
  void add_launch(const v1::Launch& launch) {
    keep_truth(launch.when());
    keep(launch.loop().values());
    // A larger grid might not fit the device all at once.
    if (launch.cooperative()) {
      for (const std::string& size : launch.global()) keep(size);
    }
    for (const v1::Launch& inner : launch.loop().launches()) add_launch(inner);
    const std::string when = launch.when().empty() ? "1" : launch.when();
    for (int i = 0; i < launch.global_size(); ++i) {
      keep(fmt::format("({}) >= 1 if ({}) else 0", launch.global(i), when));
      if (launch.local().empty()) continue;
      keep(fmt::format("({}) if ({}) else 0", launch.local(i), when));
      if (task_.spec().backend() == v1::CUDA) {
        add_grid(launch, i, when);
      } else {
        keep(fmt::format("({}) % ({}) if ({}) else 0", launch.global(i), launch.local(i), when));
      }
    }
    if (!launch.shared_bytes().empty()) {
      keep(fmt::format("({}) if ({}) else 0", launch.shared_bytes(), when));
    }
  }

  void add_grid(const v1::Launch& launch, int i, const std::string& when) {
    // CUDA's limits on a grid's first dimension, and on the others.
    const int most = i == 0 ? INT_MAX : UINT16_MAX;
    const std::string blocks = fmt::format("ceil_div({}, {})", launch.global(i), launch.local(i));
    keep(fmt::format("{} <= {} if ({}) else 0", blocks, most, when));
    if (i >= launch.cluster_size()) return;
    keep(fmt::format("({}) if ({}) else 0", launch.cluster(i), when));
    keep(fmt::format("{} % ({}) if ({}) else 0", blocks, launch.cluster(i), when));
  }

  // Demands that the expression has the value that it had for the task.
  void keep(const std::string& text) {
    if (!text.empty()) tests_.push_back(expressions_.is_unchanged(scope_.compile(text)));
  }

  void keep_truth(const std::string& text) {
    if (!text.empty()) keep(fmt::format("not ({})", text));
  }

  const kernels::Task& task_;
  kernels::Compiler compiler_;
  kernels::Scope scope_;
  CExpressions expressions_;
  std::vector<std::string> tests_;
};

}  // namespace

bool is_size(const v1::ProblemKey& key, const kernels::Task& task) {
  const Value& value = task.problem().at(key.name());
  return key.choices().empty() && value.if_integer() != nullptr && CExpressions::can_hold(value);
}

std::string problem_guard(const kernels::Task& task, const kernels::Config& config) {
  Guard guard(task);
  guard.add_config(config);
  return guard.body();
}

}  // namespace shortlist::datasets
