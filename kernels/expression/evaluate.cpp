#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/base/error.h"
#include "kernels/expression/node.h"

namespace shortlist::kernels {
namespace {

constexpr uint64_t kMaxSteps = 1'000'000;
// From the integer path: the general one has to decide.
constexpr int64_t kUndecided = INT64_MIN;

const Value& shared_value(const Node& node, Frame& frame) {
  Frame::Cell& cell = frame.cell(node.index);
  if (cell.epoch != frame.epoch()) {
    frame.charge(node.children[0]->size);
    cell = {evaluate(*node.children[0], frame), frame.epoch()};
  }
  return cell.value;
}

// A list is charged for all that it holds, so that sharing cannot build one too large to walk.
Value::List evaluate_children(const Node& node, Frame& frame) {
  Value::List values;
  values.reserve(node.children.size());
  for (const NodePointer& child : node.children) {
    frame.charge(weight(values.emplace_back(evaluate(*child, frame))));
  }
  return values;
}

Value call(const Node& node, Frame& frame) {
  std::array<Value, 4> few;
  const size_t count = node.children.size();
  if (count > few.size()) return node.function->call(evaluate_children(node, frame), frame);
  for (size_t i = 0; i < count; ++i) {
    few[i] = evaluate(*node.children[i], frame);
    if (!few[i].is_number()) frame.charge(weight(few[i]));
  }
  return node.function->call({few.data(), count}, frame);
}

Value each(const Node& node, Frame& frame) {
  const Value items = as_list(evaluate(*node.children[0], frame));
  Value::List all;
  for (const Value& item : items.list()) {
    frame.cell(node.index).value = item;
    const Value part = evaluate(*node.children[1], frame);
    frame.charge(node.children[1]->size + weight(part));
    all.insert(all.end(), part.list().begin(), part.list().end());
  }
  return Value(std::move(all));
}

int64_t as_integer(const Value& value) {
  if (const int64_t* integer = value.if_integer()) return *integer;
  return is_whole(value) ? value.integer() : kUndecided;
}

int64_t integer_operation(const Node& node, Frame& frame);

// The value of a node as an integer, a boolean counting as 0 or 1. It builds no Value on the way.
inline int64_t integer_value(const Node& node, Frame& frame) {
  if (node.op == Op::kInput) return as_integer(frame.input(node.index));
  if (node.op == Op::kConstant) return as_integer(node.value);
  return integer_operation(node, frame);
}

int64_t integer_operation(const Node& node, Frame& frame) {
  if (node.op == Op::kShared) return as_integer(shared_value(node, frame));
  if (node.op < Op::kChoose || node.op == Op::kIndex || node.op == Op::kIn ||
      (node.op > Op::kNot && node.op < Op::kAdd)) {
    return as_integer(evaluate(node, frame));
  }
  const int64_t left = integer_value(*node.children[0], frame);
  if (left == kUndecided) return kUndecided;
  if (node.op == Op::kNot) return left == 0 ? 1 : 0;
  if (node.op == Op::kChoose) return integer_value(*node.children[left != 0 ? 1 : 2], frame);
  if (node.op == (left == 0 ? Op::kAnd : Op::kOr)) return left;
  const int64_t right = integer_value(*node.children[1], frame);
  if (right == kUndecided) return kUndecided;
  int64_t result = 0;
  switch (node.op) {
    case Op::kAnd:
    case Op::kOr:
      return right;
    case Op::kAdd:
      return __builtin_add_overflow(left, right, &result) ? kUndecided : result;
    case Op::kSubtract:
      return __builtin_sub_overflow(left, right, &result) ? kUndecided : result;
    case Op::kMultiply:
      return __builtin_mul_overflow(left, right, &result) ? kUndecided : result;
    case Op::kFloorDivide:
      return left >= 0 && right > 0 ? left / right : kUndecided;
    case Op::kModulo:
      return left >= 0 && right > 0 ? left % right : kUndecided;
    case Op::kEqual:
      return static_cast<int64_t>(left == right);
    case Op::kNotEqual:
      return static_cast<int64_t>(left != right);
    case Op::kLess:
      return static_cast<int64_t>(left < right);
    case Op::kLessEqual:
      return static_cast<int64_t>(left <= right);
    case Op::kGreater:
      return static_cast<int64_t>(left > right);
    case Op::kGreaterEqual:
      return static_cast<int64_t>(left >= right);
    default:
      return as_integer(apply_binary(node.op, left, right, frame));
  }
}

void begin(const Node& node, Frame& frame) {
  frame.begin(node.cells);
  frame.charge(node.size);
}

double gap(const Node& node, Frame& frame) {
  frame.charge(node.size);
  if (evaluate(node, frame).truth()) return 0;
  const auto part = [&](size_t i) { return gap(*node.children[i], frame); };
  if (node.op == Op::kShared) return part(0);
  if (node.op == Op::kOr) return std::min(part(0), part(1));
  if (node.op == Op::kAnd) return part(0) + part(1);
  if (node.op < Op::kEqual) return 1;
  const Value left = evaluate(*node.children[0], frame);
  const Value right = evaluate(*node.children[1], frame);
  if (!left.is_number() || !right.is_number()) return 1;
  const double distance = std::abs(left.real() - right.real());
  return 1 + (std::isfinite(distance) ? std::log1p(distance) : 0);
}

}  // namespace

void Frame::begin(size_t cells) {
  if (cells_.size() < cells) cells_.resize(cells);
  limit_ = steps_ + kMaxSteps;
}

void Frame::charge(uint64_t steps) {
  steps_ += std::min(steps, kMaxSteps + 1);
  if (steps_ > limit_) throw BadInput(fmt::format("it takes more than {} steps", kMaxSteps));
}

Value evaluate(const Node& node, Frame& frame) {
  const auto child = [&](size_t i) { return evaluate(*node.children[i], frame); };
  switch (node.op) {
    case Op::kConstant:
      return node.value;
    case Op::kInput:
      return frame.input(node.index);
    case Op::kLocal:
      return frame.cell(node.index).value;
    case Op::kShared:
      return shared_value(node, frame);
    case Op::kName:
    case Op::kFail:
      throw BadInput(node.value.text());
    case Op::kList:
      return Value(evaluate_children(node, frame));
    case Op::kCall:
      return call(node, frame);
    case Op::kEach:
      return each(node, frame);
    case Op::kChoose:
      return child(child(0).truth() ? 1 : 2);
    case Op::kAnd:
    case Op::kOr: {
      Value left = child(0);
      if (left.truth() == (node.op == Op::kOr)) return left;
      return child(1);
    }
    default: {
      const Value left = child(0);
      if (node.op < Op::kAdd) return apply_unary(node.op, left);
      return apply_binary(node.op, left, child(1), frame);
    }
  }
}

Value Expression::evaluate(Frame& frame) const {
  begin(*node_, frame);
  return kernels::evaluate(*node_, frame);
}

bool Expression::holds(Frame& frame) const {
  begin(*node_, frame);
  const int64_t quick = node_->is_integral ? integer_value(*node_, frame) : kUndecided;
  return quick != kUndecided ? quick != 0 : evaluate(frame).truth();
}

double Expression::real(Frame& frame) const {
  begin(*node_, frame);
  const int64_t quick = node_->is_integral ? integer_value(*node_, frame) : kUndecided;
  return quick != kUndecided ? static_cast<double>(quick) : evaluate(frame).real();
}

double Expression::violation(Frame& frame) const {
  begin(*node_, frame);
  return gap(*node_, frame);
}

}  // namespace shortlist::kernels
