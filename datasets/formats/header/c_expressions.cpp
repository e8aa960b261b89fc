#include "datasets/formats/header/c_expressions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "kernels/base/error.h"

namespace shortlist::datasets {
namespace {

using kernels::Node;
using kernels::Op;

constexpr const char* kUnknown = "SHORTLIST_SAVED_UNKNOWN";
// The header's SHORTLIST_SAVED_LIMIT. Below it, no sum of two numbers overflows.
constexpr int64_t kLimit = int64_t{1} << 62;

}  // namespace

CExpressions::CExpressions(std::vector<kernels::Value> tuned) : tuned_(std::move(tuned)) {
  frame_.set_inputs(tuned_);
}

bool CExpressions::can_hold(const kernels::Value& value) {
  return kernels::is_whole(value) && value.integer() > -kLimit && value.integer() < kLimit;
}

void CExpressions::set_default(size_t input, const kernels::Expression& value) {
  const std::string operand = this->value(value.node());
  if (operand == kUnknown) return;
  statements_ +=
      fmt::format("  if (sizes[{0}] == {1}) sizes[{0}] = {2};\n", input, kUnknown, operand);
}

std::string CExpressions::is_unchanged(const kernels::Expression& expression) {
  return is_unchanged(expression.node());
}

std::string CExpressions::function_body(std::span<const std::string> tests) const {
  std::set<std::string> distinct(tests.begin(), tests.end());
  distinct.erase("1");
  return fmt::format(
      "{}  (void)sizes;\n{}  return {}{};\n",
      results_.empty() ? "" : fmt::format("  long long v[{}];\n  (void)v;\n", results_.size()),
      statements_, fmt::join(distinct, " == 1 &&\n         "), distinct.empty() ? "1" : " == 1");
}

std::optional<int64_t> CExpressions::tuned_value(const NodePointer& node) {
  const auto [entry, is_new] = tuned_values_.try_emplace(node);
  if (!is_new || node->free_local != Node::kNoLocal) return entry->second;
  try {
    const kernels::Value result = kernels::Expression(node).evaluate(frame_);
    if (can_hold(result)) entry->second = result.integer();
    return entry->second;
  } catch (const kernels::BadInput&) {
    // It is in a branch that the tuned problem does not take, or it uses a loop's counter.
    return std::nullopt;
  }
}

std::string CExpressions::value(const NodePointer& node) {
  const std::optional<int64_t> tuned = tuned_value(node);
  if (!tuned) return kUnknown;
  if (node->inputs.none()) return std::to_string(*tuned);
  std::string& operand = values_[node];
  if (operand.empty()) {
    const std::optional<std::string> translated = translate(*node);
    operand = translated ? *translated
                         : choose(are_operands_unchanged(*node), std::to_string(*tuned), kUnknown);
  }
  return operand;
}

std::optional<std::string> CExpressions::translate(const Node& node) {
  if (node.op == Op::kInput) return fmt::format("sizes[{}]", node.index);
  // These do not need the operands after their first.
  const bool is_lazy = node.op == Op::kChoose || node.op == Op::kAnd || node.op == Op::kOr;
  const auto needed = std::span(node.children).first(is_lazy ? 1 : node.children.size());
  if (!std::ranges::all_of(needed, [&](const auto& one) { return tuned_value(one).has_value(); })) {
    return std::nullopt;
  }
  std::vector<std::string> of;
  of.reserve(node.children.size());
  for (const NodePointer& child : node.children) of.push_back(value(child));
  static const std::map<Op, char> kDirect{
      {Op::kAdd, '+'},    {Op::kSubtract, '-'}, {Op::kMultiply, '*'}, {Op::kFloorDivide, '/'},
      {Op::kModulo, '%'}, {Op::kBitAnd, '&'},   {Op::kBitOr, '|'},    {Op::kBitXor, '^'},
      {Op::kEqual, '='},  {Op::kLess, '<'},     {Op::kGreater, '>'}};
  if (kDirect.contains(node.op)) return apply(of[0], kDirect.at(node.op), of[1]);
  static const std::map<Op, char> kOpposite{
      {Op::kNotEqual, '='}, {Op::kGreaterEqual, '<'}, {Op::kLessEqual, '>'}};
  if (kOpposite.contains(node.op)) {
    return apply(apply(of[0], kOpposite.at(node.op), of[1]), '=', "0");
  }
  switch (node.op) {
    case Op::kShared:
    case Op::kPositive:
      return of[0];
    case Op::kChoose:
      return choose(of[0], of[1], of[2]);
    case Op::kAnd:
      return choose(of[0], of[1], of[0]);
    case Op::kOr:
      return choose(of[0], of[0], of[1]);
    case Op::kNot:
      return apply(of[0], '=', "0");
    case Op::kNegate:
      return apply("0", '-', of[0]);
    case Op::kCall:
      return translate_call(node.function->name, of);
    default:
      return std::nullopt;
  }
}

std::optional<std::string> CExpressions::translate_call(std::string_view name,
                                                        std::span<const std::string> of) {
  if (name == "ceil_div" || name == "round_up") {
    const std::string quotient = apply("0", '-', apply(apply("0", '-', of[0]), '/', of[1]));
    return name == "ceil_div" ? quotient : apply(quotient, '*', of[1]);
  }
  if (name != "min" && name != "max") return std::nullopt;
  std::string best = of[0];
  for (const std::string& other : of.subspan(1)) {
    best = choose(apply(other, name == "min" ? '<' : '>', best), other, best);
  }
  return best;
}

std::string CExpressions::is_unchanged(const NodePointer& node) {
  if (node->inputs.none()) return "1";
  std::string& test = tests_[node];
  if (test.empty()) {
    const std::optional<int64_t> tuned = tuned_value(node);
    test = tuned ? apply(value(node), '=', std::to_string(*tuned)) : are_operands_unchanged(*node);
  }
  return test;
}

std::string CExpressions::are_operands_unchanged(const Node& node) {
  std::string all = "1";
  for (const NodePointer& child : node.children) {
    const std::string one = is_unchanged(child);
    if (one != "1") all = all == "1" ? one : apply(all, '&', one);
  }
  return all;
}

std::string CExpressions::apply(const std::string& left, char operation, const std::string& right) {
  return result_of(fmt::format("shortlist_saved_apply({}, '{}', {})", left, operation, right));
}

std::string CExpressions::choose(const std::string& test, const std::string& yes,
                                 const std::string& no) {
  return result_of(fmt::format("shortlist_saved_choose({}, {}, {})", test, yes, no));
}

std::string CExpressions::result_of(const std::string& call) {
  const auto [entry, is_new] = results_.try_emplace(call, results_.size());
  if (is_new) statements_ += fmt::format("  v[{}] = {};\n", entry->second, call);
  return fmt::format("v[{}]", entry->second);
}

}  // namespace shortlist::datasets
