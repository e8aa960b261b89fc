#include "kernels/spec/loops.h"

#include <fmt/core.h>

#include <algorithm>

namespace shortlist::kernels {
namespace {

using Launches = google::protobuf::RepeatedPtrField<v1::Launch>;

// A round takes about as long as this many steps of evaluation.
constexpr uint64_t kStepsPerRound = 10;
// As many as one expression may take, which is about 10 ms.
constexpr uint64_t kMaxSteps = 1'000'000;

void add_counters(const Launches& launches, std::vector<std::string>& names) {
  for (const v1::Launch& launch : launches) {
    if (!launch.has_loop()) continue;
    const std::string& name = launch.loop().counter();
    if (std::ranges::count(names, name) == 0) names.push_back(name);
    if (names.size() >= kMaxInputs) {
      throw BadInput(fmt::format("the spec has over {} loop counters", kMaxInputs - 1));
    }
    add_counters(launch.loop().launches(), names);
  }
}

// The expressions that decide which launches run.
void add_control(std::span<const BoundLaunch> launches, std::vector<Expression>& control) {
  for (const BoundLaunch& launch : launches) {
    if (!launch.when.empty()) control.push_back(launch.when);
    if (launch.is_loop()) control.push_back(launch.values);
    add_control(launch.launches, control);
  }
}

// Makes the rule apply `test`, unless it is empty, at each of the launches that runs.
void set_walk(const Task::Compiled& task, std::vector<BoundLaunch> launches, Rule& rule) {
  std::vector<Expression> used;
  add_control(launches, used);
  if (!rule.test.empty()) used.push_back(rule.test);
  for (const Expression& expression : used) rule.walk_inputs |= expression.inputs();
  rule.walk_inputs &= ~task.counter_inputs;
  const bool is_steady = !rule.test.empty() && (rule.test.inputs() & task.counter_inputs).none();
  rule.walk = [launches = std::move(launches), test = rule.test, is_steady, axes = task.axes.size(),
               counters = task.counters.size()](Frame& frame) {
    if (is_steady && test.holds(frame)) return true;
    Point point(axes);
    for (size_t i = 0; i < axes; ++i) point[i] = frame.input(i);
    Unroller unroller(point, counters);
    // The solver stops by the steps of its own frame.
    const auto charge = [&] {
      frame.begin(0);
      frame.charge(std::min(unroller.frame().steps(), kMaxSteps));
    };
    bool holds = true;
    try {
      unroller.run(launches, [&](const BoundLaunch& /*launch*/) {
        holds = holds && (test.empty() || test.holds(unroller.frame()));
      });
    } catch (const BadInput&) {
      charge();
      throw;
    }
    charge();
    return holds;
  };
}

}  // namespace

std::vector<std::string> counter_names(const v1::Spec& spec) {
  std::vector<std::string> names;
  for (const v1::Variant& variant : spec.variants()) add_counters(variant.launches(), names);
  add_counters(spec.reference().launches(), names);
  add_counters(spec.setup().launches(), names);
  add_counters(spec.check().launches(), names);
  return names;
}

Unroller::Unroller(std::span<const Value> point, size_t counters)
    : inputs_(point.begin(), point.end()) {
  inputs_.resize(point.size() + counters);
  frame_.set_inputs(inputs_);
}

void Unroller::run(std::span<const BoundLaunch> launches, const Visitor& visit) {
  for (const BoundLaunch& launch : launches) {
    const auto runs = [&] { return launch.when.holds(frame_); };
    if (!launch.when.empty() && !about(launch.what(), launch.name(), runs)) continue;
    if (launch.is_loop()) {
      run_loop(launch, visit);
    } else if (++launches_ <= kMaxLaunches) {
      visit(launch);
    } else {
      throw BadInput(fmt::format(
          "the loops make over {} launches; tune a problem with fewer rounds", kMaxLaunches));
    }
  }
}

void Unroller::run_loop(const BoundLaunch& loop, const Visitor& visit) {
  const Value values = about(loop.what(), loop.name(), [&] {
    Value list = loop.values.evaluate(frame_);
    if (list.type() == Value::Type::kList) return list;
    throw BadInput(fmt::format("its values must be a list, such as range({:.80})", list.repr()));
  });
  for (const Value& value : values.list()) {
    frame_.begin(0);
    frame_.charge(kStepsPerRound);
    if (frame_.steps() > kMaxSteps) {
      throw BadInput(
          fmt::format("the loops take over {} steps to unroll, at the loop over '{}'; "
                      "give them fewer values",
                      kMaxSteps, loop.name()));
    }
    inputs_[loop.counter] = value;
    frame_.set_inputs(inputs_);
    const int before = launches_;
    run(loop.launches, visit);
    if (launches_ == before) continue;
    for (const auto& [first, second] : loop.swaps) swap(first, second);
  }
}

size_t Unroller::buffer_of(size_t argument) const {
  const auto found = buffers_.find(argument);
  return found == buffers_.end() ? argument : found->second;
}

void Unroller::swap(size_t first, size_t second) {
  const size_t was_first = buffer_of(first);
  const size_t was_second = buffer_of(second);
  buffers_[first] = was_second;
  buffers_[second] = was_first;
}

std::vector<Copy> Unroller::finish(const BoundProgram& program) {
  const auto is_apps = [&](size_t index) { return is_apps_memory(*program.arguments[index].spec); };
  // One of the app's buffers is free to be written while a scratch name stands for it.
  const auto is_free = [&](const auto& entry) {
    return !is_apps(entry.first) && is_apps(entry.second);
  };
  launches_ = 0;
  std::vector<Copy> copies;
  for (auto found = std::ranges::find_if(buffers_, is_free); found != buffers_.end();
       found = std::ranges::find_if(buffers_, is_free)) {
    const auto [scratch, own] = *found;
    copies.push_back({.to = own, .from = buffer_of(own)});
    swap(scratch, own);
  }
  return copies;
}

std::optional<Rule> rule_of_unrolling(const Task::Compiled& task,
                                      const std::vector<BoundLaunch>& launches) {
  std::vector<Expression> control;
  add_control(launches, control);
  if (std::ranges::none_of(launches, &BoundLaunch::is_loop) ||
      std::ranges::any_of(control, &Expression::uses_absent)) {
    return std::nullopt;
  }
  Rule rule{.description = "the need to unroll the loops"};
  set_walk(task, launches, rule);
  return rule;
}

Rule in_every_round(const Task::Compiled& task, const BoundLaunch& loop, Rule rule) {
  set_walk(task, {loop}, rule);
  return rule;
}

}  // namespace shortlist::kernels
