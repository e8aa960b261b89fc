#include "kernels/spec/task.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/spec/compiled_task.h"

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

bool is_tuned(const BoundLaunch& launch) {
  return std::ranges::any_of(launch.local, [](const auto& size) { return size.inputs().any(); });
}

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
  const BoundLaunch* main = nullptr;
  int launches = 0;
  for (const BoundLaunch& launch : variant->program.launches) {
    if (figure(launch.when, frame) == 0) continue;
    ++launches;
    if (main == nullptr || (!is_tuned(*main) && is_tuned(launch))) main = &launch;
  }
  if (main == nullptr) return shape;
  shape.launches = launches;
  shape.local_bytes = figure(main->local_bytes, frame);
  read_sizes(main->global, frame, shape.global);
  read_sizes(main->local, frame, shape.local);
  return shape;
}

Value Task::evaluate(const std::string& expression) const {
  Compiler compiler;
  return compiled_->common_scope(compiler).evaluate(expression);
}

std::function<Value(int64_t i)> Task::generator(const std::string& expression) const {
  Compiler compiler;
  Scope scope = compiled_->common_scope(compiler);
  scope.add("i", Expression::input(0));
  const Expression compiled = scope.compile(expression);
  if (compiled.empty()) throw BadInput("the expression is empty");
  return [compiled, expression, frame = Frame()](int64_t i) mutable {
    const Value index = i;
    frame.set_inputs({&index, 1});
    return about("the value", expression, [&] { return compiled.evaluate(frame); });
  };
}

}  // namespace shortlist::kernels
