#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/analysis/interpreter/interpreter.h"
#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
// The importance of a loop whose trip count is not known, and of one that this work-item skips.
constexpr double kNominalTrips = 16;
constexpr double kSkippedTrips = 1.0 / 64;
// How far a counter is taken to go where data decides that: a typical row of a sparse matrix.
constexpr double kNominalRange = 32;
// No integer can be doubled or halved more often.
constexpr int kMaxScalings = 64;

// How many passes `gap op 0` holds for, if each adds `slope` to the gap.
double passes_while(Operator op, double gap, double slope) {
  if (op == Operator::kGreater || op == Operator::kGreaterEqual) {
    return passes_while(op == Operator::kGreater ? Operator::kLess : Operator::kLessEqual, -gap,
                        -slope);
  }
  if (op == Operator::kNotEqual) {
    if (gap == 0) return 0;
    const double passes = -gap / slope;
    return passes > 0 && passes == std::floor(passes) ? passes : kEndless;
  }
  if (op == Operator::kLess ? gap >= 0 : gap > 0) return 0;
  if (slope <= 0) return kEndless;
  return op == Operator::kLess ? std::ceil(-gap / slope) : std::floor(-gap / slope) + 1;
}

bool is_comparison(const Node& node) {
  return node.kind == Node::Kind::kBinary && node.op >= Operator::kLess &&
         node.op <= Operator::kNotEqual && node.op != Operator::kEqual;
}

}  // namespace

void Interpreter::loop(const Node& node) {
  const int direction = std::min(kFirstLoop + loop_depth_, kDirectionCount - 1);
  const Trips counted_out = trips_by_running(node);
  std::vector<Counter> counters;
  find_counters_by_running(node, counters);
  std::ranges::move(find_counters(node, direction), std::back_inserter(counters));
  Trips passes = trips(node, counters);
  if (!std::isfinite(passes.count)) passes = counted_out;
  if (passes.known == Known::kAlways && passes.count == 0) {
    go_to_pass(counters, 0);
    return;
  }
  const Weight outer = weight_;
  enter_loop(node, direction, passes, counters);
  const bool bounded = std::isfinite(passes.count);
  if (!bounded) passes = {1, Known::kNever};

  const double outer_extent = std::exchange(extents_[direction], passes.count);
  const bool outer_leaves_on_data = std::exchange(leaves_on_data_, false);
  const int outer_loop = std::exchange(loop_, static_cast<int>(steps_));
  weight_.copies *= unrolled_copies(node, passes);
  weight_.runs *= passes.count;
  weight_.importance *= bounded ? std::max(passes.count, kSkippedTrips) : kNominalTrips;
  ++loop_depth_;

  const double middle = std::floor(std::max(passes.count - 1, 0.0) / 2);
  trace_.loops[weight_.site.loop].pass = middle;
  for (const Counter& counter : counters) {
    AbstractValue value = after_passes(counter, middle);
    value.at[direction] = after_passes(counter, middle + 1).here();
    value.origin.directions |= only(direction);
    if (counter.op != Operator::kAdd) value.bent |= only(direction);
    value.limit(passes.known >= Known::kOnceUnrolled ? Known::kOnceUnrolled : Known::kAtLaunch);
    set(counter.variable, value);
  }
  const Site inside = weight_.site;
  if (node.children[0] != nullptr) evaluate(*node.children[0]);
  execute(*node.children[2]);
  weight_.site = inside;
  if (node.children[1] != nullptr) evaluate(*node.children[1]);

  if (leaves_on_data_) passes.known = Known::kNever;
  if (outer.importance > 0) {
    features_.loop_depth = std::max<double>(features_.loop_depth, loop_depth_);
    ++loops_seen_;
    loops_known_ += passes.known != Known::kNever;
  }
  --loop_depth_;
  loop_ = outer_loop;
  leaves_on_data_ = outer_leaves_on_data;
  extents_[direction] = outer_extent;
  weight_ = outer;

  for (const Update& update : node.updates) {
    AbstractValue& value = objects_[update.variable].value;
    value.forget(only(direction));
    value.known = Known::kNever;
  }
  go_to_pass(counters, passes.count);
  for (const Counter& counter : counters) {
    objects_[counter.variable].value.limit(passes.known);
    objects_[counter.variable].leftover = bounded ? 0 : std::abs(counter.step.here()) / 2;
  }
}

void Interpreter::enter_loop(const Node& node, int direction, const Trips& trips,
                             std::span<const Counter> counters) {
  Loop loop{.site = weight_.site,
            .direction = direction,
            .mean_trips = trips.count,
            .most_trips = trips.count,
            .is_fixed = trips.known >= Known::kOnceUnrolled};
  if (node.children[3] != nullptr) loop.asked_copies = peek(*node.children[3]).here();
  SampleMask active = weight_.site.active;
  if (!std::isfinite(trips.count)) {
    // Work-items that share a row of unknown length each make fewer passes.
    double passes = counters.empty() ? kNominalTrips : kEndless;
    for (const Counter& counter : counters) {
      const double leftover = objects_[counter.variable].leftover;
      const bool strides = counter.op == Operator::kAdd && counter.step.known != Known::kNever;
      passes = std::min(passes, !strides ? kNominalTrips
                                         : (leftover > 0 ? leftover : kNominalRange) /
                                               std::max(std::abs(counter.step.here()), 1.0));
    }
    loop.mean_trips = loop.most_trips = std::max(passes, 1.0);
    loop.is_nominal = true;
  } else if (!trips.of_samples.empty()) {
    const auto of_active = [&](int sample) {
      const double passes = trips.of_samples[sample];
      return !has_sample(weight_.site.active, sample) ? 0
             : std::isfinite(passes)                  ? passes
                                                      : trips.count;
    };
    for (int sample = 0; sample < kSampleCount; ++sample) {
      loop.most_trips = std::max(loop.most_trips, of_active(sample));
      if (of_active(sample) == 0) active &= ~(SampleMask{1} << sample);
    }
    if (active == 0) loop.most_trips = 0;
    loop.mean_trips =
        active == 0 ? 0 : subgroup_mean(of_active) / subgroup_mean([&](int sample) {
                            return has_sample(weight_.site.active, sample) ? 1.0 : 0.0;
                          });
  }
  const float runs = loop.most_trips > 0 && weight_.site.most > 0 ? 1 : 0;
  weight_.site = {static_cast<int>(trace_.loops.size()), runs, runs, active};
  trace_.loops.push_back(loop);
}

// Runs code for its effect on variables alone.
void Interpreter::dry_run(const Node* code) {
  if (code == nullptr) return;
  const Weight outer = std::exchange(weight_, {0, 0, 0, {.mean = 0, .most = 0}});
  const bool left_on_data = leaves_on_data_;
  execute(*code);
  leaves_on_data_ = left_on_data;
  weight_ = outer;
}

// Finds those that inner loops or branches step, if two passes move them alike.
void Interpreter::find_counters_by_running(const Node& node, std::vector<Counter>& counters) {
  const auto may_count = [&](const Update& update) {
    const AbstractValue& value = objects_[update.variable].value;
    return !update.regular && value.known != Known::kNever && value.type->lanes == 1 &&
           (value.type->kind == Type::Kind::kInteger || value.type->kind == Type::Kind::kPointer);
  };
  // Within a dry run it would take time that grows with the power of the depth.
  if (weight_.importance == 0 || std::ranges::none_of(node.updates, may_count)) return;
  std::array<std::vector<AbstractValue>, 3> passes;
  for (std::vector<AbstractValue>& values : passes) {
    if (&values != passes.data()) {
      dry_run(node.children[2]);
      dry_run(node.children[1]);
    }
    for (const Update& update : node.updates) values.push_back(objects_[update.variable].value);
  }
  for (size_t i = 0; i < node.updates.size(); ++i) {
    objects_[node.updates[i].variable].value = passes[0][i];
    AbstractValue step = combine(Operator::kSubtract, passes[1][i], passes[0][i]);
    if (!may_count(node.updates[i]) || passes[2][i].known == Known::kNever || step.here() == 0 ||
        passes[2][i].here() - passes[1][i].here() != step.here()) {
      continue;
    }
    step.type = int_type();
    counters.push_back({.variable = node.updates[i].variable, .start = passes[0][i], .step = step});
  }
}

// For a header such as `live > 1; live = (live + 1) / 2`. It is endless if that shows no end.
Interpreter::Trips Interpreter::trips_by_running(const Node& loop) {
  const Node* const step = loop.children[1];
  if (loop.children[0] == nullptr || step == nullptr || step->kind != Node::Kind::kAssign ||
      step->children[0]->kind != Node::Kind::kVariable) {
    return {kEndless};
  }
  const int variable = step->children[0]->index;
  const auto update = std::ranges::find(loop.updates, variable, &Update::variable);
  if (update == loop.updates.end() || update->regular || step->op != Operator::kNone)
    return {kEndless};
  const AbstractValue start = objects_[variable].value;
  Trips found{kEndless};
  for (int pass = 0; pass <= kMaxScalings && !std::isfinite(found.count); ++pass) {
    const AbstractValue holds = peek(*loop.children[0]);
    if (holds.known == Known::kNever) break;
    if (holds.here() == 0) found = {static_cast<double>(pass), holds.known};
    objects_[variable].value = peek(*step->children[1]);
  }
  objects_[variable].value = start;
  return found;
}

// Whatever else the loop changes is no longer known, but keeps its slopes between work-items.
std::vector<Interpreter::Counter> Interpreter::find_counters(const Node& node, int direction) {
  spend(node.updates.size());
  std::vector<Counter> counters;
  for (const Update& update : node.updates) {
    AbstractValue value = objects_[update.variable].value;
    if (update.regular) counters.push_back({.variable = update.variable, .start = value});
    value.known = Known::kNever;
    value.origin.directions |= only(direction);
    value.bent |= only(direction);
    set(update.variable, value);
  }

  const auto find_step = [&](const Update& update, Counter& counter) {
    counter.step = uniform(0);
    for (const auto& [op, expression] : update.steps) {
      AbstractValue amount = peek(*expression);
      if (amount.origin.directions & only(direction)) return false;
      if (op == Operator::kAdd || op == Operator::kSubtract) {
        if (counter.start.type->kind == Type::Kind::kPointer) {
          amount = combine(Operator::kMultiply, amount,
                           uniform(layout(counter.start.type->element).bytes));
        }
        counter.step = combine(op, counter.step, amount);
        continue;
      }
      const bool shifts = op == Operator::kShiftLeft || op == Operator::kShiftRight;
      const bool grows = op == Operator::kShiftLeft || op == Operator::kMultiply;
      if (update.steps.size() > 1 || !(shifts || grows || op == Operator::kDivide)) return false;
      counter.op = grows ? Operator::kMultiply : Operator::kDivide;
      counter.step = shifts ? combine(Operator::kShiftLeft, uniform(1), amount) : amount;
    }
    return true;
  };
  auto counter = counters.begin();
  for (const Update& update : node.updates) {
    if (!update.regular) continue;
    if (!find_step(update, *counter)) counter->variable = -1;
    ++counter;
  }
  std::erase_if(counters, [](const Counter& each) { return each.variable < 0; });
  return counters;
}

AbstractValue Interpreter::after_passes(const Counter& counter, double passes) {
  AbstractValue change = counter.step;
  for (double& probe : change.at) {
    probe = counter.op == Operator::kAdd ? probe * passes : std::pow(probe, passes);
  }
  AbstractValue value = combine(counter.op, counter.start, change);
  value.type = counter.start.type;
  return value;
}

void Interpreter::go_to_pass(std::span<const Counter> counters, double pass) {
  spend(counters.size());
  for (const Counter& counter : counters) {
    objects_[counter.variable].value = after_passes(counter, pass);
  }
}

Interpreter::Trips Interpreter::trips(const Node& loop, std::span<const Counter> counters) {
  const Node* const condition = loop.children[0];
  if (condition == nullptr) return {kEndless};
  // A do loop first asks after one pass. Counters that its condition steps have not moved by then.
  const bool asks_late = loop.kind == Node::Kind::kDoLoop;
  const Node& asked = is_comparison(*condition) ? *condition->children[0] : *condition;
  const bool steps_itself = asked.kind == Node::Kind::kAssign || asked.kind == Node::Kind::kPostfix;
  const auto total = [&](Trips found) {
    if (asks_late) found.count = steps_itself ? found.count + 1 : std::max(found.count, 1.0);
    return found;
  };

  const auto scales = [](const Counter& counter) { return counter.op != Operator::kAdd; };
  if (std::ranges::any_of(counters, scales)) {
    for (int pass = 0; pass <= kMaxScalings; ++pass) {
      go_to_pass(counters, pass);
      const AbstractValue holds = peek(*condition);
      if (holds.known == Known::kNever) break;
      if (holds.here() == 0) return total({static_cast<double>(pass), holds.known});
    }
  }
  return total(linear_trips(*condition, counters));
}

Interpreter::Trips Interpreter::linear_trips(const Node& condition,
                                             std::span<const Counter> counters) {
  const Nesting nesting(depth_);
  if (condition.kind == Node::Kind::kBinary && condition.op == Operator::kAnd) {
    const Trips left = linear_trips(*condition.children[0], counters);
    const Trips right = linear_trips(*condition.children[1], counters);
    Trips both{std::min(left.count, right.count), std::min(left.known, right.known)};
    for (int i = 0; i < kSampleCount && left.of_samples.size() + right.of_samples.size() > 0; ++i) {
      both.of_samples.push_back(
          std::min(left.of_samples.empty() ? left.count : left.of_samples[i],
                   right.of_samples.empty() ? right.count : right.of_samples[i]));
    }
    return both;
  }
  const bool compares = is_comparison(condition);
  Known known = Known::kAlways;
  const auto gap_at = [&](double pass) {
    go_to_pass(counters, pass);
    const AbstractValue left = peek(compares ? *condition.children[0] : condition);
    const AbstractValue right = compares ? peek(*condition.children[1]) : uniform(0);
    known = std::min({known, left.known, right.known});
    return combine(Operator::kSubtract, left, right);
  };
  const Operator op = compares ? condition.op : Operator::kNotEqual;
  const AbstractValue first = gap_at(0);
  const AbstractValue second = gap_at(1);
  const double slope = second.here() - first.here();
  const double passes = passes_while(op, first.here(), slope);
  if (std::isfinite(passes) &&
      std::abs(gap_at(passes).here() - first.here() - passes * slope) > 1e-3) {
    known = Known::kNever;
  }
  if (known == Known::kNever) return {kEndless};
  Trips trips{passes, known};
  for (int i = 0; i < kSampleCount && (first.origin.directions & kLocalIds); ++i) {
    trips.of_samples.push_back(
        passes_while(op, first.of_sample(i), second.of_sample(i) - first.of_sample(i)));
  }
  return trips;
}

double Interpreter::unrolled_copies(const Node& loop, const Trips& trips) {
  const bool fixed = trips.known >= Known::kOnceUnrolled;
  const double asked = loop.children[3] != nullptr ? peek(*loop.children[3]).here() : 0;
  if (asked >= 1) return fixed ? std::min(asked, trips.count) : asked;
  return fixed ? trips.count : 1;
}

}  // namespace shortlist::kernels::analysis
