#include "kernels/analysis/cuda/constants.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/analysis/interpreter/abstract_value.h"
#include "kernels/analysis/parser/analysis_error.h"

namespace shortlist::kernels::analysis {
namespace {

using Kind = Node::Kind;

// For a whole program. It is some tens of milliseconds.
constexpr int kMaxSteps = 1'000'000;

double as_type(double value, const Type* type) {
  return type->kind == Type::Kind::kInteger && type->lanes == 1 ? value : NAN;
}

double apply(Operator op, double left, double right) {
  if (std::isnan(left) || std::isnan(right)) return NAN;
  const AbstractValue result = combine(op, uniform(left), uniform(right));
  return result.known == Known::kAlways ? result.here() : NAN;
}

bool is_extreme(const Node& node) {
  return node.children.size() == 2 && (node.builtin.kind == Builtin::Kind::kMinimum ||
                                       node.builtin.kind == Builtin::Kind::kMaximum);
}

}  // namespace

bool Constants::is_constant(const Node& node) {
  const Nesting nesting(depth_);
  const auto has_constant_parts = [&] {
    return std::ranges::all_of(node.children, [&](const Node* part) { return is_constant(*part); });
  };
  switch (node.kind) {
    case Kind::kNumber:
    case Kind::kSizeOf:
      return true;
    case Kind::kSymbol:
      return macros_.contains(program_.symbols[node.index]) ||
             !predefined_constant(program_.symbols[node.index]);
    case Kind::kVariable:
      return definitions_.contains(node.index);
    case Kind::kCall:
      return functions_.contains(node.index) && has_constant_parts();
    case Kind::kBuiltin:
      return is_extreme(node) && has_constant_parts();
    case Kind::kCast:
      return node.children.size() == 1 && node.type->is_number() && has_constant_parts();
    case Kind::kBinary:
    case Kind::kConditional:
      return has_constant_parts();
    default:
      return false;
  }
}

std::optional<double> Constants::value(const Node& node, bool use_symbols) {
  use_symbols_ = use_symbols;
  variables_.clear();
  const double found = evaluate(node);
  return std::isnan(found) ? std::nullopt : std::optional(found);
}

const Type* Constants::type_of_symbol(int symbol) const {
  const std::string& name = program_.symbols[symbol];
  const auto macro = macros_.find(name);
  const std::optional<Number> number =
      macro != macros_.end() ? parse_number(macro->second) : predefined_constant(name);
  return number ? number->type : int_type();
}

double Constants::symbol(int index) {
  const auto macro = macros_.find(program_.symbols[index]);
  if (!use_symbols_ || macro == macros_.end()) return NAN;
  needed_.insert(macro->first);
  const std::optional<Number> number = parse_number(macro->second);
  return number && number->type->kind == Type::Kind::kInteger ? number->value : NAN;
}

// It leaves floating point to the interpreter, so all arithmetic here is on integers.
double Constants::evaluate(const Node& node) {
  const Nesting nesting(depth_);
  if (++steps_ > kMaxSteps) throw AnalysisError("its constants take too long to work out");
  switch (node.kind) {
    case Kind::kNumber:
      return node.type->kind == Type::Kind::kInteger ? node.number : NAN;
    case Kind::kSymbol:
      return symbol(node.index);
    case Kind::kVariable: {
      if (definitions_.contains(node.index)) return evaluate(*definitions_[node.index]);
      const auto found = variables_.find(node.index);
      return found != variables_.end() ? found->second : NAN;
    }
    case Kind::kBinary:
      return binary(node);
    case Kind::kAssign:
    case Kind::kPostfix:
      return assign(node);
    case Kind::kConditional: {
      const double condition = evaluate(*node.children[0]);
      return std::isnan(condition) ? NAN : evaluate(*node.children[condition != 0 ? 1 : 2]);
    }
    case Kind::kCall:
      return call(node);
    case Kind::kBuiltin:
      if (!is_extreme(node)) return NAN;
      return apply(
          node.builtin.kind == Builtin::Kind::kMinimum ? Operator::kMinimum : Operator::kMaximum,
          evaluate(*node.children[0]), evaluate(*node.children[1]));
    case Kind::kCast:
      return node.children.size() == 1 ? as_type(evaluate(*node.children[0]), node.type) : NAN;
    case Kind::kComma: {
      double last = 0;
      for (const Node* part : node.children) last = std::isnan(last) ? last : evaluate(*part);
      return last;
    }
    default:
      return NAN;
  }
}

double Constants::binary(const Node& node) {
  const double left = evaluate(*node.children[0]);
  if (std::isnan(left) || (node.op == Operator::kAnd && left == 0)) return left;
  if (node.op == Operator::kOr && left != 0) return 1;
  return apply(node.op, left, evaluate(*node.children[1]));
}

double Constants::assign(const Node& node) {
  const Node& target = *node.children[0];
  const double value = evaluate(*node.children[1]);
  if (target.kind != Kind::kVariable || !variables_.contains(target.index)) return NAN;
  double& held = variables_[target.index];
  const double before =
      std::exchange(held, node.op == Operator::kNone ? value : apply(node.op, held, value));
  return node.kind == Kind::kPostfix ? before : held;
}

double Constants::call(const Node& node) {
  const Function& function = program_.functions[node.index];
  if (function.body == nullptr || function.parameters.size() != node.children.size()) return NAN;
  std::map<int, double> outer;
  for (size_t i = 0; i < node.children.size(); ++i) {
    const int parameter = function.parameters[i];
    outer[parameter] = as_type(evaluate(*node.children[i]), program_.variables[parameter].type);
  }
  std::swap(outer, variables_);
  const bool returns = execute(function.body) == Flow::kReturn;
  variables_ = std::move(outer);
  return returns ? as_type(result_, function.result) : NAN;
}

Constants::Flow Constants::give_up() {
  result_ = NAN;
  return Flow::kReturn;
}

Constants::Flow Constants::execute(const Node* node) {
  if (node == nullptr) return Flow::kNext;
  const Nesting nesting(depth_);
  const auto first = [&](double otherwise) {
    return node->children[0] != nullptr ? evaluate(*node->children[0]) : otherwise;
  };
  switch (node->kind) {
    case Kind::kBlock:
      for (const Node* statement : node->children) {
        if (const Flow flow = execute(statement); flow != Flow::kNext) return flow;
      }
      return Flow::kNext;
    case Kind::kDeclare: {
      const double value = as_type(first(NAN), program_.variables[node->index].type);
      variables_[node->index] = value;
      return Flow::kNext;
    }
    case Kind::kIf: {
      const double condition = first(NAN);
      return std::isnan(condition) ? give_up() : execute(node->children[condition != 0 ? 1 : 2]);
    }
    case Kind::kLoop:
    case Kind::kDoLoop:
      return loop(*node);
    case Kind::kBreak:
      return Flow::kBreak;
    case Kind::kContinue:
      return Flow::kContinue;
    case Kind::kReturn:
      result_ = first(NAN);
      return Flow::kReturn;
    default:
      return std::isnan(evaluate(*node)) ? give_up() : Flow::kNext;
  }
}

Constants::Flow Constants::loop(const Node& node) {
  for (bool asks = node.kind == Kind::kLoop; ++steps_ <= kMaxSteps; asks = true) {
    const double holds = asks && node.children[0] != nullptr ? evaluate(*node.children[0]) : 1;
    if (std::isnan(holds)) break;
    const Flow flow = holds != 0 ? execute(node.children[2]) : Flow::kBreak;
    if (flow == Flow::kBreak) return Flow::kNext;
    if (flow == Flow::kReturn || execute(node.children[1]) == Flow::kReturn) return Flow::kReturn;
  }
  return give_up();
}

}  // namespace shortlist::kernels::analysis
