// The commonest of operators.cpp and functions.cpp again, for whole columns of one type.

#include "kernels/expression/batch_operators.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "kernels/base/error.h"

namespace shortlist::kernels {
namespace {

// Every integer of less than this size is a double.
constexpr int64_t kExactInReals = int64_t{1} << 53;

// The plain evaluator has the words for it.
void refuse_if(bool has_failed) {
  if (has_failed) throw BadInput("a lane has failed");
}

template <typename Number, typename Operation>
bool update(std::vector<Number>& left, const std::vector<Number>& right, Operation operation) {
  std::ranges::transform(left, right, left.begin(), operation);
  return true;
}

// `operation` changes its first argument, and returns whether it has failed.
template <typename Operation>
bool update_checked(Integers& left, const Integers& right, Operation operation) {
  bool has_failed = false;
  for (size_t i = 0; i < left.size(); ++i) has_failed |= operation(left[i], right[i]);
  refuse_if(has_failed);
  return true;
}

template <typename Number>
Integers compared(Op op, const std::vector<Number>& left, const std::vector<Number>& right) {
  Integers holds(left.size());
  const auto by = [&](auto relation) {
    std::ranges::transform(left, right, holds.begin(), relation);
  };
  if (op == Op::kEqual) by(std::equal_to());
  if (op == Op::kNotEqual) by(std::not_equal_to());
  if (op == Op::kLess) by(std::less());
  if (op == Op::kLessEqual) by(std::less_equal());
  if (op == Op::kGreater) by(std::greater());
  if (op == Op::kGreaterEqual) by(std::greater_equal());
  return holds;
}

// A product with the reciprocal gives the quotient or one less, and takes a fraction of the time.
void divide_by_constant(Op op, Integers& left, uint64_t divisor) {
  const uint64_t reciprocal = UINT64_MAX / divisor;
  for (int64_t& lane : left) {
    // The floor of a negative number's quotient is the complement of its complement's.
    const uint64_t flip = lane < 0 ? UINT64_MAX : 0;
    const uint64_t size = lane ^ flip;
    auto quotient = static_cast<uint64_t>(__uint128_t{size} * reciprocal >> 64);
    quotient = (quotient + (size - quotient * divisor >= divisor ? 1 : 0)) ^ flip;
    lane = static_cast<int64_t>(op == Op::kModulo ? lane - quotient * divisor : quotient);
  }
}

bool divide(const Node& node, Integers& left, const Integers& right) {
  if (node.children[1]->op == Op::kConstant && right[0] > 0) {
    divide_by_constant(node.op, left, right[0]);
    return true;
  }
  if (std::ranges::min(right) <= 0) return false;
  return update(left, right, [op = node.op](int64_t a, int64_t b) {
    const bool is_rounded_up = a % b < 0;
    return op == Op::kModulo ? a % b + (is_rounded_up ? b : 0) : a / b - (is_rounded_up ? 1 : 0);
  });
}

bool are_within(const Integers& lanes, int64_t least, int64_t most) {
  return std::ranges::all_of(lanes, [=](int64_t lane) { return lane >= least && lane <= most; });
}

bool power_overflows(int64_t& base, int64_t exponent) {
  const int64_t factor = std::exchange(base, 1);
  bool overflows = false;
  for (; exponent > 0; --exponent) overflows |= __builtin_mul_overflow(base, factor, &base);
  return overflows;
}

bool apply_to_integers(const Node& node, Integers& left, const Integers& right) {
  const auto checked = [&](auto operation) { return update_checked(left, right, operation); };
  switch (node.op) {
    case Op::kAdd:
      return checked([](int64_t& a, int64_t b) { return __builtin_add_overflow(a, b, &a); });
    case Op::kSubtract:
      return checked([](int64_t& a, int64_t b) { return __builtin_sub_overflow(a, b, &a); });
    case Op::kMultiply:
      return checked([](int64_t& a, int64_t b) { return __builtin_mul_overflow(a, b, &a); });
    case Op::kFloorDivide:
    case Op::kModulo:
      return divide(node, left, right);
    case Op::kPower:
      return are_within(right, 0, 64) && checked(power_overflows);
    case Op::kShiftLeft:
      return are_within(right, 0, 62) && checked([](int64_t& a, int64_t b) {
               return __builtin_mul_overflow(a, int64_t{1} << b, &a);
             });
    case Op::kShiftRight:
      return are_within(right, 0, 63) &&
             update(left, right, [](int64_t a, int64_t b) { return a >> b; });
    case Op::kBitAnd:
      return update(left, right, std::bit_and());
    case Op::kBitOr:
      return update(left, right, std::bit_or());
    case Op::kBitXor:
      return update(left, right, std::bit_xor());
    default:
      if (node.op < Op::kEqual) return false;
      left = compared(node.op, left, right);
      return true;
  }
}

// Whether it is Reals, or can become that with no rounding.
bool fits_reals(const Column& column) {
  const auto* integers = std::get_if<Integers>(&column);
  return integers == nullptr ? std::holds_alternative<Reals>(column)
                             : are_within(*integers, 1 - kExactInReals, kExactInReals - 1);
}

Reals& make_reals(Column& column) {
  if (const auto* all = std::get_if<Integers>(&column)) column = Reals(all->begin(), all->end());
  return std::get<Reals>(column);
}

bool apply_to_reals(Op op, Column& first, Column& second) {
  if ((op > Op::kDivide && op < Op::kEqual) || !fits_reals(first) || !fits_reals(second)) {
    return false;
  }
  Reals& left = make_reals(first);
  const Reals& right = make_reals(second);
  if (op == Op::kAdd) return update(left, right, std::plus());
  if (op == Op::kSubtract) return update(left, right, std::minus());
  if (op == Op::kMultiply) return update(left, right, std::multiplies());
  if (op == Op::kDivide) {
    refuse_if(std::ranges::count(right, 0.0) > 0);
    return update(left, right, std::divides());
  }
  first = compared(op, left, right);
  return true;
}

bool apply_to_one(Op op, Integers& lanes) {
  refuse_if(op == Op::kNegate && std::ranges::min(lanes) == INT64_MIN);
  for (int64_t& lane : lanes) {
    if (op == Op::kNot) lane = lane == 0 ? 1 : 0;
    if (op == Op::kNegate) lane = -lane;
    if (op == Op::kInvert) lane = ~lane;
  }
  return true;
}

bool call_on_integers(std::string_view name, std::span<Column> operands) {
  auto& first = std::get<Integers>(operands[0]);
  if (name == "abs") {
    refuse_if(std::ranges::min(first) == INT64_MIN);
    for (int64_t& lane : first) lane = std::abs(lane);
    return true;
  }
  if ((name != "min" && name != "max") || operands.size() < 2) return false;
  for (const Column& other : operands.subspan(1)) {
    update(first, std::get<Integers>(other), [is_min = name == "min"](int64_t a, int64_t b) {
      return is_min ? std::min(a, b) : std::max(a, b);
    });
  }
  return true;
}

// Python raises for some results that are not finite, so those are left to the plain evaluator.
template <typename Function>
bool map_to_finite(Column& column, Function function) {
  Reals results;
  if (const auto* all = std::get_if<Integers>(&column)) results.assign(all->begin(), all->end());
  if (const auto* all = std::get_if<Reals>(&column)) results = *all;
  for (size_t i = 0; i < results.size(); ++i) results[i] = function(results[i], i);
  const auto is_finite = [](double result) { return std::isfinite(result); };
  if (results.empty() || !std::ranges::all_of(results, is_finite)) return false;
  column = std::move(results);
  return true;
}

bool call_on_one(std::string_view name, Column& column) {
  using Table = std::map<std::string_view, double (*)(double)>;
  static const Table to_reals{{"abs", std::fabs},
                              {"math.sqrt", std::sqrt},
                              {"math.exp", std::exp},
                              {"math.log", std::log},
                              {"math.sin", std::sin},
                              {"math.cos", std::cos},
                              {"float", [](double number) { return number; }}};
  static const Table to_integers{{"int", std::trunc},
                                 {"round", std::nearbyint},
                                 {"math.floor", std::floor},
                                 {"math.ceil", std::ceil}};
  if (const auto found = to_reals.find(name); found != to_reals.end()) {
    return map_to_finite(column, [&](double lane, size_t) { return found->second(lane); });
  }
  const auto rounding = to_integers.find(name);
  if (rounding == to_integers.end()) return false;
  const auto* reals = std::get_if<Reals>(&column);
  if (reals == nullptr) return std::holds_alternative<Integers>(column);
  if (!std::ranges::all_of(*reals, [](double lane) { return std::abs(lane) < 0x1p63; }))
    return false;
  Integers rounded(reals->size());
  std::ranges::transform(*reals, rounded.begin(), rounding->second);
  column = std::move(rounded);
  return true;
}

}  // namespace

bool apply_to_columns(const Node& node, std::span<Column> operands) {
  const bool are_integers = std::ranges::all_of(
      operands, [](const Column& column) { return std::holds_alternative<Integers>(column); });
  if (node.op == Op::kCall) {
    const std::string_view name = node.function->name;
    return (are_integers && call_on_integers(name, operands)) ||
           (operands.size() == 1 && call_on_one(name, operands[0]));
  }
  if (node.op < Op::kAdd) {
    if (are_integers) return apply_to_one(node.op, std::get<Integers>(operands[0]));
    return node.op == Op::kNegate &&
           map_to_finite(operands[0], [](double lane, size_t) { return -lane; });
  }
  if (!are_integers && node.op == Op::kPower && fits_reals(operands[1])) {
    Column exponents = operands[1];
    return map_to_finite(operands[0], [&all = make_reals(exponents)](double base, size_t i) {
      return std::pow(base, all[i]);
    });
  }
  if (!are_integers || node.op == Op::kDivide) {
    return apply_to_reals(node.op, operands[0], operands[1]);
  }
  return apply_to_integers(node, std::get<Integers>(operands[0]), std::get<Integers>(operands[1]));
}

}  // namespace shortlist::kernels
