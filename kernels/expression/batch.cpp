#include "kernels/expression/batch.h"

#include <algorithm>
#include <utility>

#include "kernels/base/error.h"
#include "kernels/expression/batch_operators.h"
#include "kernels/expression/node.h"

namespace shortlist::kernels {
namespace {

// A definition is worked out again at each use, so its terms count each time. This ends the chains
// of definitions that double them, and is far above what a formula has.
constexpr size_t kMostTerms = 2000;

bool is_batchable(const Node& node, size_t& terms) {
  if (++terms > kMostTerms || node.op == Op::kList || node.op == Op::kEach) return false;
  return std::ranges::all_of(node.children,
                             [&](const NodePointer& child) { return is_batchable(*child, terms); });
}

Value at(const Column& column, size_t lane) {
  return std::visit([lane](const auto& lanes) { return Value(lanes[lane]); }, column);
}

// Throws BadInput unless all are numbers.
Column packed(Value::List values) {
  if (!std::ranges::all_of(values, &Value::is_number)) throw BadInput("it is no number");
  if (std::ranges::all_of(values, is_whole)) {
    Integers integers(values.size());
    std::ranges::transform(values, integers.begin(), &Value::integer);
    return integers;
  }
  if (std::ranges::any_of(values, is_whole)) return values;
  Reals reals(values.size());
  std::ranges::transform(values, reals.begin(), &Value::real);
  return reals;
}

// Takes the lanes of `taken` where `takes` is set and those of `others` elsewhere, each in order.
template <typename Lanes>
Lanes merged(const Integers& takes, const Lanes& taken, const Lanes& others) {
  Lanes all(takes.size());
  auto next_taken = taken.begin();
  auto next_other = others.begin();
  for (size_t i = 0; i < all.size(); ++i) all[i] = takes[i] != 0 ? *next_taken++ : *next_other++;
  return all;
}

template <typename Lanes>
Lanes selected(const Integers& takes, bool wanted, const Lanes& all) {
  Lanes some(all.size());
  size_t count = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    some[count] = all[i];
    count += (takes[i] != 0) == wanted ? 1 : 0;
  }
  some.resize(count);
  return some;
}

Value::List as_values(const Column& column) {
  return std::visit([](const auto& all) { return Value::List(all.begin(), all.end()); }, column);
}

Integers truths(const Column& column) {
  return std::visit(
      [](const auto& all) {
        Integers found(all.size());
        for (size_t i = 0; i < all.size(); ++i) found[i] = all[i] != 0 ? 1 : 0;
        return found;
      },
      column);
}

// Its methods throw BadInput where the plain evaluator has to decide.
class BatchEvaluator {
 public:
  // All lanes share one evaluation's allowance of steps, so none can be over its own.
  explicit BatchEvaluator(size_t terms) {
    frame_.begin(0);
    frame_.charge(2 * terms);
  }

  Column evaluate(const Node& node, const Integers& inputs) {
    switch (node.op) {
      case Op::kInput:
        return inputs;
      case Op::kConstant:
        if (is_whole(node.value)) return Integers(inputs.size(), node.value.integer());
        return Reals(inputs.size(), node.value.real());
      case Op::kFail:
        throw BadInput(node.value.text());
      case Op::kShared:
        return evaluate(*node.children[0], inputs);
      case Op::kChoose:
      case Op::kAnd:
      case Op::kOr:
        return branch(node, inputs);
      default:
        return operate(node, inputs);
    }
  }

 private:
  // Each side sees only the inputs that reach it, since it may fail on the others.
  Column branch(const Node& node, const Integers& inputs) {
    const Column condition = evaluate(*node.children[0], inputs);
    const Integers holds = truths(condition);
    const auto side = [&](bool truth) {
      if (node.op == (truth ? Op::kOr : Op::kAnd)) {
        return std::visit([&](const auto& all) { return Column(selected(holds, truth, all)); },
                          condition);
      }
      const size_t child = node.op == Op::kChoose && !truth ? 2 : 1;
      return evaluate(*node.children[child], selected(holds, truth, inputs));
    };
    if (const auto count = std::ranges::count(holds, 1); count == 0 || count == std::ssize(holds)) {
      return side(count > 0);
    }
    const Column taken = side(true);
    const Column others = side(false);
    if (taken.index() != others.index()) return merged(holds, as_values(taken), as_values(others));
    return std::visit(
        [&]<typename Lanes>(const Lanes& lanes) {
          return Column(merged(holds, lanes, std::get<Lanes>(others)));
        },
        taken);
  }

  Column operate(const Node& node, const Integers& inputs) {
    // That of a constant list or string stays empty.
    std::vector<Column> operands(node.children.size());
    bool are_numbers = true;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (is_sequence(*node.children[i])) {
        are_numbers = false;
      } else {
        operands[i] = evaluate(*node.children[i], inputs);
      }
    }
    if (are_numbers && apply_to_columns(node, operands)) return std::move(operands[0]);
    return lane_by_lane(node, operands, inputs.size());
  }

  static bool is_sequence(const Node& node) {
    return node.op == Op::kConstant && !node.value.is_number();
  }

  Column lane_by_lane(const Node& node, const std::vector<Column>& operands, size_t lanes) {
    Value::List results(lanes);
    Value::List values(operands.size());
    for (size_t lane = 0; lane < lanes; ++lane) {
      for (size_t i = 0; i < values.size(); ++i) {
        const Node& child = *node.children[i];
        values[i] = is_sequence(child) ? child.value : at(operands[i], lane);
        if (node.op == Op::kCall && is_sequence(child)) frame_.charge(weight(child.value));
      }
      results[lane] = node.op == Op::kCall ? node.function->call(values, frame_)
                      : node.op < Op::kAdd ? apply_unary(node.op, values[0])
                                           : apply_binary(node.op, values[0], values[1], frame_);
    }
    return packed(std::move(results));
  }

  Frame frame_;
};

}  // namespace

std::optional<Column> evaluate_batch(const Expression& expression, const Integers& inputs) {
  size_t terms = 0;
  if (inputs.empty() || !is_batchable(*expression.node(), terms)) return std::nullopt;
  try {
    return BatchEvaluator(terms).evaluate(*expression.node(), inputs);
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

}  // namespace shortlist::kernels
