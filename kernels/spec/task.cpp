#include "kernels/spec/task.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/spec/compiled_task.h"
#include "kernels/spec/indexed_expression.h"
#include "kernels/spec/loops.h"

namespace shortlist::kernels {
namespace {

double figure(const Expression& expression, Frame& frame) {
  try {
    return expression.is_known() ? expression.real(frame) : kUnknown;
  } catch (const BadInput&) {
    return kUnknown;
  }
}

void read_sizes(const std::vector<Expression>& sizes, Frame& frame, std::array<double, 3>& result) {
  if (sizes.empty()) return;
  for (size_t i = 0; i < result.size(); ++i) {
    result[i] = i < sizes.size() ? figure(sizes[i], frame) : 1;
  }
}

// Gathers a shape's figures from the launches that run.
class LaunchFigures {
 public:
  LaunchFigures(Shape& shape, const Inputs& counters) : shape_(shape), counters_(counters) {}

  void add(const BoundLaunch& launch, Frame& frame) {
    shape_.launches = ++launches_;
    const auto uses_axis = [&](const auto& size) { return (size.inputs() & ~counters_).any(); };
    if (is_tuned_) return;
    is_tuned_ = std::ranges::any_of(launch.local, uses_axis);
    if (launches_ > 1 && !is_tuned_) return;
    shape_.local_bytes = figure(launch.local_bytes, frame);
    read_sizes(launch.global, frame, shape_.global);
    read_sizes(launch.local, frame, shape_.local);
  }

 private:
  Shape& shape_;
  const Inputs& counters_;
  int launches_ = 0;
  // Whether the main launch so far has a local size that depends on a parameter.
  bool is_tuned_ = false;
};

}  // namespace

Task::Task(v1::Group group) : compiled_(std::make_shared<const Compiled>(std::move(group))) {}

const v1::Group& Task::group() const { return compiled_->group; }
const Problem& Task::problem() const { return compiled_->problem; }
const std::vector<Axis>& Task::axes() const { return compiled_->axes; }

Point Task::point(const Config& config) const {
  Point point;
  point.reserve(axes().size());
  for (const Axis& axis : axes()) {
    const auto found = config.find(axis.name);
    point.push_back(found == config.end() ? Value() : found->second);
  }
  return point;
}

Config Task::config(std::span<const Value> point) const {
  Config config;
  for (size_t i = 0; i < std::min(point.size(), axes().size()); ++i) {
    if (!point[i].is_none()) config.emplace(axes()[i].name, point[i]);
  }
  return config;
}

bool Task::is_valid(const Config& config) const {
  Point values = point(config);
  const BoundVariant* variant = compiled_->variant_of(values);
  const size_t extra = compiled_->has_named_variants() ? 1 : 0;
  if (variant == nullptr || config.size() != variant->domains.size() + extra) return false;
  for (const Domain& domain : variant->domains) {
    const auto value = [&](uint16_t i) -> const Value& { return axes()[domain.axis].values[i]; };
    const auto found = std::ranges::find(domain.values, values[domain.axis], value);
    if (found == domain.values.end()) return false;
    values[domain.axis] = value(*found);
  }
  Frame frame;
  frame.set_inputs(values);
  return std::ranges::all_of(variant->rules, [&](const Rule& rule) { return rule.holds(frame); });
}

Shape Task::shape(std::span<const Value> point) const {
  Shape shape;
  const BoundVariant* variant = compiled_->variant_of(point);
  if (variant == nullptr) return shape;
  thread_local Frame frame;
  frame.set_inputs(point);
  for (const auto& [field, expression] : variant->figures) shape.*field = figure(expression, frame);
  const BoundProgram& program = variant->program;
  LaunchFigures figures(shape, compiled_->counter_inputs);
  if (std::ranges::none_of(program.launches, &BoundLaunch::is_loop)) {
    for (const BoundLaunch& launch : program.launches) {
      if (figure(launch.when, frame) != 0) figures.add(launch, frame);
    }
    return shape;
  }
  try {
    Unroller unroller(point, compiled_->counters.size());
    unroller.run(program.launches,
                 [&](const BoundLaunch& launch) { figures.add(launch, unroller.frame()); });
    shape.launches += static_cast<double>(unroller.finish(program).size());
  } catch (const BadInput&) {
    shape.launches = kUnknown;
  }
  return shape;
}

Value Task::evaluate(const std::string& expression) const {
  Compiler compiler;
  return compiled_->common_scope(compiler).evaluate(expression);
}

Expression compile_indexed(const Task& task, const std::string& expression) {
  Compiler compiler;
  Scope scope = task.compiled().common_scope(compiler);
  scope.add("i", Expression::input(0));
  Expression compiled = scope.compile(expression);
  if (compiled.empty()) throw BadInput("the expression is empty");
  return compiled;
}

std::function<Value(int64_t i)> Task::generator(const std::string& expression) const {
  const Expression compiled = compile_indexed(*this, expression);
  return [compiled, expression, frame = Frame()](int64_t i) mutable {
    const Value index = i;
    frame.set_inputs({&index, 1});
    return about("the value", expression, [&] { return compiled.evaluate(frame); });
  };
}

}  // namespace shortlist::kernels
