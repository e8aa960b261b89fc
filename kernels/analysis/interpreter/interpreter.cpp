#include "kernels/analysis/interpreter/interpreter.h"

#include <algorithm>
#include <cmath>

#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;
using F = SourceFeatures;

constexpr size_t kMaxSteps = 400'000;

constexpr std::array kSums{&F::float_operations,
                           &F::double_operations,
                           &F::integer_operations,
                           &F::special_operations,
                           &F::global_loads,
                           &F::global_stores,
                           &F::local_loads,
                           &F::local_stores,
                           &F::constant_loads,
                           &F::global_traffic_bytes,
                           &F::local_traffic_bytes,
                           &F::barriers,
                           &F::atomics,
                           &F::branches,
                           &F::loop_depth,
                           &F::unrolled_operations,
                           &F::local_array_bytes,
                           &F::private_array_bytes};

bool ends_in_jump(const Node* node) {
  while (node->kind == Kind::kBlock && !node->children.empty()) node = node->children.back();
  return node->kind == Kind::kBreak || node->kind == Kind::kContinue || node->kind == Kind::kReturn;
}

bool varies_within_group(const AbstractValue& condition) {
  return (condition.origin.directions & (kLocalIds | kLoops)) != 0;
}

}  // namespace

Trace trace_kernel(const Program& program, const Function& kernel, const Launch& launch) {
  return Interpreter(program, launch).run(kernel);
}

Interpreter::Interpreter(const Program& program, const Launch& launch)
    : program_(program),
      launch_(launch),
      objects_(program.variables.size() + program.functions.size(), {opaque(int_type())}),
      layouts_(program.types.size()) {
  for (const auto sum : kSums) features_.*sum = 0;
  extents_.fill(1);
  std::ranges::copy(launch.local, extents_.begin() + kFirstLocalId);
  std::ranges::copy(launch.groups, extents_.begin() + kFirstGroupId);
  for (int sample = 0; sample < kSampleCount; ++sample) {
    double rest = sampled_id(sample);
    for (size_t axis = 0; axis < sample_ids_.size(); ++axis) {
      sample_ids_[axis][sample] = std::fmod(rest, launch.local[axis]);
      rest = std::floor(rest / launch.local[axis]);
    }
  }
  weight_.site.active = all_samples();
  trace_.loops.push_back({.site = weight_.site});
}

Trace Interpreter::run(const Function& kernel) {
  if (launch_.arguments.size() != kernel.parameters.size()) {
    throw AnalysisError(kernel.name + " takes " + std::to_string(kernel.parameters.size()) +
                        " arguments, and its launch has " +
                        std::to_string(launch_.arguments.size()));
  }
  for (const Node* global : program_.globals) execute(*global);
  for (size_t i = 0; i < program_.inputs.size(); ++i) {
    objects_[program_.inputs[i]].buffer_bit = buffer_bit(kernel.parameters.size() + i);
  }
  trace_.first_buffer = static_cast<int>(objects_.size());
  std::vector<AbstractValue> arguments;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Type* type = program_.variables[kernel.parameters[i]].type;
    const double given = launch_.arguments[i];
    trace_.parameter_bytes.push_back(layout(type->is_address() ? type->element : type).bytes);
    if (type->kind == Type::Kind::kPointer || type->kind == Type::Kind::kImage) {
      AbstractValue pointer = uniform(0, type, Known::kAtLaunch);
      pointer.space = type->kind == Type::Kind::kImage || type->is_generic ? AddressSpace::kGlobal
                                                                           : type->space;
      pointer.object = static_cast<int>(objects_.size());
      arguments.push_back(pointer);
    } else {
      arguments.push_back(std::isnan(given) ? opaque(type)
                                            : uniform(given, type, Known::kAtLaunch));
    }
    objects_.push_back({opaque(type), buffer_bit(i)});
  }
  call(kernel, arguments);

  features_.known_trip_share = loops_seen_ > 0 ? 1.0 * loops_known_ / loops_seen_ : 1;
  features_.vector_width = global_lanes_ / global_accesses_;
  features_.coalesced_share = coalesced_accesses_ / global_accesses_;
  for (const auto sum : kSums) {
    // Models hold features as floats.
    if (!(features_.*sum < std::numeric_limits<float>::max())) features_.*sum = kUnknown;
  }
  return std::move(trace_);
}

void Interpreter::spend(size_t steps) {
  steps_ += steps;
  if (steps_ > kMaxSteps) throw AnalysisError("the kernel is too large once its calls are inlined");
}

void Interpreter::set(int object, const AbstractValue& value) {
  if (open_arms_ > 0) journal_.emplace_back(object, objects_[object].value);
  objects_[object].value = value;
}

// Visits code that runs on a condition. What it sets is known no better than the condition, and is
// undone if this work-item does not go that way.
template <typename Body>
void Interpreter::arm(const AbstractValue& condition, bool taken, double share, const Site& site,
                      Body body) {
  const Weight outer = weight_;
  const size_t start = journal_.size();
  weight_.runs *= share;
  weight_.importance *= share;
  weight_.site = site;
  ++open_arms_;
  body();
  --open_arms_;
  weight_ = outer;

  spend((journal_.size() - start) / 8);
  for (size_t i = journal_.size(); i-- > start;) {
    AbstractValue& value = objects_[journal_[i].first].value;
    if (!taken && (share == 0 || value.origin.buffers == 0)) value = journal_[i].second;
    value.limit(condition.known);
  }
  if (open_arms_ == 0) journal_.clear();
}

// Evaluates an expression without counting it or keeping its effects.
AbstractValue Interpreter::peek(const Node& node) {
  const double copies = std::exchange(weight_.copies, 0);
  AbstractValue value;
  arm(uniform(0), false, 0, {.mean = 0, .most = 0}, [&] { value = evaluate(node); });
  weight_.copies = copies;
  return value;
}

Interpreter::Flow Interpreter::execute(const Node& node) {
  const Nesting nesting(depth_);
  spend(1);
  switch (node.kind) {
    case Kind::kBlock:
      return cases_from(node, 0);
    case Kind::kDeclare:
      declare(node);
      break;
    case Kind::kIf:
      return branch(node);
    case Kind::kDoLoop:
      if (node.children[0]->kind == Kind::kNumber && node.children[0]->number == 0) {
        return execute(*node.children[2]) == Flow::kReturn ? Flow::kReturn : Flow::kNext;
      }
      [[fallthrough]];
    case Kind::kLoop:
      loop(node);
      break;
    case Kind::kSwitch:
      return select_case(node);
    case Kind::kCase:
      break;
    case Kind::kBreak:
      return Flow::kBreak;
    case Kind::kContinue:
      return Flow::kContinue;
    case Kind::kReturn:
      if (node.children[0] != nullptr) {
        AbstractValue value = evaluate(*node.children[0]);
        // An earlier return may or may not have been taken.
        const AbstractValue& earlier = objects_[results_.back()].value;
        value.limit(earlier.known);
        value.origin.add(earlier.origin);
        set(results_.back(), value);
      }
      return Flow::kReturn;
    default:
      evaluate(node);
  }
  return Flow::kNext;
}

void Interpreter::declare(const Node& node) {
  const Variable& variable = program_.variables[node.index];
  const bool is_array = variable.type->kind == Type::Kind::kArray;
  if (variable.space == AddressSpace::kLocal ||
      (variable.space == AddressSpace::kPrivate && (is_array || variable.type->is_fragment))) {
    const double bytes = layout(variable.type).bytes;
    const bool is_local = variable.space == AddressSpace::kLocal;
    if (!std::exchange(objects_[node.index].is_counted, true)) {
      (is_local ? features_.local_array_bytes : features_.private_array_bytes) += bytes;
      (is_local ? objects_[node.index].unused_local_bytes : trace_.private_arrays[node.index]) =
          bytes;
    }
  }
  const bool is_table = is_array && variable.space == AddressSpace::kConstant;
  AbstractValue value =
      node.children[0] && !is_table ? evaluate(*node.children[0]) : opaque(variable.type);
  convert(value, variable.type);
  objects_[node.index].value = value;
  objects_[node.index].leftover = 0;
}

Interpreter::Flow Interpreter::branch(const Node& node) {
  const AbstractValue condition = evaluate(*node.children[0]);
  const bool truth = condition.here() != 0;
  const Node* const taken = node.children[truth ? 1 : 2];
  const Node* const other = node.children[truth ? 2 : 1];
  if (condition.known == Known::kAlways) return taken != nullptr ? execute(*taken) : Flow::kNext;

  note_branch(condition);
  Flow flow = Flow::kNext;
  if (condition.known == Known::kNever) {
    for (const Node* side : {node.children[1], node.children[2]}) {
      if (side == nullptr) continue;
      arm(condition, true, 0.5, site_of_arm(condition, true), [&] { flow = execute(*side); });
      leaves_on_data_ |= flow == Flow::kBreak || flow == Flow::kReturn;
    }
    return Flow::kNext;
  }
  if (other != nullptr) {
    // A work-item with nothing to do waits for its neighbours, which may have.
    const bool waits = taken == nullptr && varies_within_group(condition) && !ends_in_jump(other);
    arm(condition, false, waits ? 1 : 0, site_of_arm(condition, !truth), [&] { execute(*other); });
  }
  const Site going = site_of_arm(condition, truth);
  const double accesses_before = global_accesses_;
  if (taken != nullptr) arm(condition, true, 1, going, [&] { flow = execute(*taken); });
  // Those that have jumped run no more of this block.
  const Site staying = other != nullptr && ends_in_jump(other) ? going
                       : flow != Flow::kNext                   ? site_of_arm(condition, !truth)
                                                               : weight_.site;
  trace_.skips_by_position |=
      (condition.origin.directions & kGroupIds) && going.most > 0 &&
      (taken == nullptr ? !ends_in_jump(other) && site_of_arm(condition, !truth).active == 0
                        : staying.active == 0);
  if (staying.active != 0) weight_.site = staying;
  // A work-item that merely drops out says nothing about the rest of its group.
  const bool has_result = flow == Flow::kReturn && results_.size() > 1;
  const bool drops_out = global_accesses_ == accesses_before && !has_result;
  return varies_within_group(condition) && drops_out ? Flow::kNext : flow;
}

AbstractValue Interpreter::conditional(const Node& node) {
  const AbstractValue condition = evaluate(*node.children[0]);
  const bool truth = condition.here() != 0;
  if (condition.known == Known::kAlways) return evaluate(*node.children[truth ? 1 : 2]);

  const bool by_lane = condition.type->lanes > 1;
  if (!by_lane) count(features_.branches);
  // It becomes a selection.
  note_operation(Operation::Kind::kInteger, condition.type->lanes, condition);
  std::array<AbstractValue, 2> sides;
  for (const bool side : {true, false}) {
    const Node& value = *node.children[side ? 1 : 2];
    const bool on_data = condition.known == Known::kNever;
    // As for an `if` without `else`.
    const bool waits =
        node.children[side ? 2 : 1]->kind == Kind::kNumber && varies_within_group(condition);
    const double share = on_data && !by_lane ? 0.5 : by_lane || side == truth || waits;
    arm(condition, on_data || side == truth, share,
        by_lane ? weight_.site : site_of_arm(condition, side),
        [&] { sides[side] = evaluate(value); });
  }
  return choose(condition, sides[1], sides[0]);
}

Interpreter::Flow Interpreter::cases_from(const Node& node, size_t first) {
  for (size_t i = first; i < node.children.size(); ++i) {
    if (const Flow flow = execute(*node.children[i]); flow != Flow::kNext) return flow;
  }
  return Flow::kNext;
}

Interpreter::Flow Interpreter::select_case(const Node& node) {
  const AbstractValue value = evaluate(*node.children[0]);
  if (value.known != Known::kAlways) note_branch(value);
  spend(node.children.size());
  std::vector<size_t> labels;
  for (size_t i = 1; i < node.children.size(); ++i) {
    if (node.children[i]->kind == Kind::kCase) labels.push_back(i);
  }
  if (value.known == Known::kNever) {
    const bool left_on_data = leaves_on_data_;
    for (const size_t label : labels) {
      arm(value, true, 1.0 / labels.size(), site_of_arm(value, true),
          [&] { cases_from(node, label); });
    }
    leaves_on_data_ = left_on_data;
    return Flow::kNext;
  }
  size_t chosen = node.children.size();
  for (const size_t label : labels) {
    const Node* match = node.children[label]->children[0];
    if (match != nullptr && peek(*match).here() != value.here()) continue;
    chosen = label;
    if (match != nullptr) break;
  }
  Flow flow = Flow::kNext;
  arm(value, true, 1, weight_.site, [&] { flow = cases_from(node, chosen); });
  return flow == Flow::kBreak ? Flow::kNext : flow;
}

AbstractValue Interpreter::call(const Function& function,
                                std::span<const AbstractValue> arguments) {
  if (!function.failure.empty())
    throw AnalysisError("in " + function.name + ": " + function.failure);
  if (function.body == nullptr) throw AnalysisError(function.name + " has no body");
  if (arguments.size() != function.parameters.size()) {
    throw AnalysisError(function.name + " is called with the wrong number of arguments");
  }
  const int result =
      static_cast<int>(program_.variables.size() + (&function - program_.functions.data()));
  if (std::ranges::count(results_, result) > 0)
    throw AnalysisError(function.name + " is recursive");

  for (size_t i = 0; i < arguments.size(); ++i) {
    const int parameter = function.parameters[i];
    objects_[parameter].value = arguments[i];
    convert(objects_[parameter].value, program_.variables[parameter].type);
  }
  objects_[result].value = uniform(0);
  results_.push_back(result);
  const bool left_on_data = leaves_on_data_;
  const Site site = weight_.site;
  execute(*function.body);
  weight_.site = site;
  leaves_on_data_ = left_on_data;
  results_.pop_back();
  AbstractValue value = objects_[result].value;
  convert(value, function.result);
  return value;
}

}  // namespace shortlist::kernels::analysis
