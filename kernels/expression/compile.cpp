// Binds a parsed tree's names, and works out what needs no input.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/base/error.h"
#include "kernels/expression/node.h"

namespace shortlist::kernels {
namespace {

constexpr size_t kMaxTextBytes = 1 << 20;
constexpr size_t kMaxNodes = 100'000;
constexpr int kMaxDepth = 400;
constexpr uint64_t kMaxTotalSteps = 20'000'000;
// Building a node costs about as much as this many steps of evaluation.
constexpr uint64_t kStepsPerNode = 40;

[[noreturn]] void too_deep() {
  throw BadInput(fmt::format("with the names that it uses, it is over {} levels deep", kMaxDepth));
}

NodePointer failure(const std::string& message, bool absent) {
  return seal({.op = Op::kFail, .value = message, .uses_absent = absent});
}

}  // namespace

NodePointer seal(Node node) {
  if (node.op == Op::kInput) node.inputs.set(node.index);
  if (node.op == Op::kLocal) node.free_local = node.index;
  if (node.op == Op::kShared || node.op == Op::kEach) node.cells = node.index + 1;
  for (const NodePointer& child : node.children) {
    if (node.op != Op::kShared) node.size += child->size;
    node.depth = std::max(node.depth, child->depth + 1);
    node.cells = std::max(node.cells, child->cells);
    node.free_local = std::min(node.free_local, child->free_local);
    node.inputs |= child->inputs;
    node.uses_absent = node.uses_absent || child->uses_absent;
    node.is_integral = node.is_integral && child->is_integral;
  }
  if (node.op == Op::kEach && node.free_local >= node.index) node.free_local = Node::kNoLocal;
  if (node.op == Op::kConstant) node.is_integral = is_whole(node.value);
  if (node.op == Op::kDivide) node.is_integral = false;
  if (node.op == Op::kIn || node.op == Op::kIndex || node.op == Op::kCall) node.is_integral = true;
  if (node.depth > kMaxDepth) too_deep();
  if (node.size > kMaxNodes) throw BadInput(fmt::format("it has more than {} terms", kMaxNodes));
  return std::make_shared<const Node>(std::move(node));
}

Expression Expression::constant(Value value) {
  return Expression(seal({.value = std::move(value)}));
}

Expression Expression::input(size_t index) {
  return Expression(seal({.op = Op::kInput, .index = index}));
}

Expression Expression::absent(const std::string& message) {
  return Expression(failure(message, true));
}

const Inputs& Expression::inputs() const { return node_->inputs; }
bool Expression::uses_absent() const { return node_->uses_absent; }
bool Expression::is_known() const { return node_ && !node_->uses_absent && node_->op != Op::kFail; }

std::vector<Expression> Expression::conjuncts() const {
  if (node_->op != Op::kAnd) return {*this};
  std::vector<Expression> all = Expression(node_->children[0]).conjuncts();
  for (const Expression& part : Expression(node_->children[1]).conjuncts()) all.push_back(part);
  return all;
}

Expression Compiler::compile(std::string_view text, const Resolver& resolve) {
  if (text.size() > kMaxTextBytes) {
    throw BadInput(fmt::format("it is longer than {} bytes", kMaxTextBytes));
  }
  Locals locals;
  // The resolver may compile in turn, and the depth counts across those calls.
  const int outer = depth_;
  try {
    Expression result(bind(*parse_expression(text), resolve, locals, outer + 1));
    depth_ = outer;
    return result;
  } catch (...) {
    depth_ = outer;
    throw;
  }
}

Expression Compiler::share(const Expression& expression) {
  if (expression.node()->children.empty()) return expression;
  return Expression(seal({.op = Op::kShared, .children = {expression.node()}, .index = cells_++}));
}

NodePointer Compiler::bind(const Node& node, const Resolver& resolve, Locals& locals, int depth) {
  if (depth > kMaxDepth) too_deep();
  frame_.begin(0);
  frame_.charge(kStepsPerNode);
  if (frame_.steps() > kMaxTotalSteps) {
    throw BadInput(fmt::format("the spec's expressions take over {} steps", kMaxTotalSteps));
  }
  Node bound{.op = node.op, .value = node.value, .function = node.function};
  for (const NodePointer& child : node.children) {
    const bool is_body = node.op == Op::kEach && !bound.children.empty();
    if (is_body) locals.emplace_back(node.value.text(), bound.index = cells_++);
    bound.children.push_back(bind(*child, resolve, locals, depth + 1));
    if (is_body) locals.pop_back();
  }
  if (node.op != Op::kName) return fold(std::move(bound));

  const std::string& name = node.value.text();
  for (auto local = locals.rbegin(); local != locals.rend(); ++local) {
    if (local->first == name) return seal({.op = Op::kLocal, .index = local->second});
  }
  if (name == "math.pi") return seal({.value = std::numbers::pi});
  if (name == "math.e") return seal({.value = std::numbers::e});
  if (name == "math.inf") return seal({.value = HUGE_VAL});
  depth_ = depth;
  const Expression meaning = resolve(name);
  return meaning.uses_absent() && !bound.children.empty() ? bound.children[0] : meaning.node();
}

NodePointer Compiler::fold(Node node) {
  const std::vector<NodePointer>& children = node.children;
  if (node.op >= Op::kChoose && node.op <= Op::kOr && children[0]->op == Op::kConstant) {
    const bool truth = children[0]->value.truth();
    if (node.op == Op::kChoose) return children[truth ? 1 : 2];
    return children[truth == (node.op == Op::kOr) ? 0 : 1];
  }
  NodePointer sealed = seal(std::move(node));
  if (sealed->op == Op::kConstant || sealed->inputs.any() || sealed->free_local != Node::kNoLocal) {
    return sealed;
  }
  try {
    return seal({.value = Expression(sealed).evaluate(frame_)});
  } catch (const BadInput& error) {
    // Like Python, we object only if the evaluation gets here.
    return failure(error.what(), sealed->uses_absent);
  }
}

Value evaluate_constant(std::string_view text) {
  Frame frame;
  const auto refuse = [](const std::string& name) -> Expression {
    throw BadInput(fmt::format("'{:.80}' has no value here; a string needs quotes", name));
  };
  return Compiler().compile(text, refuse).evaluate(frame);
}

}  // namespace shortlist::kernels
