// Python's operators.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/base/error.h"
#include "kernels/expression/node.h"

namespace shortlist::kernels {
namespace {

using Type = Value::Type;

[[noreturn]] void mismatch(const Value& left, const Value& right) {
  throw BadInput(
      fmt::format("the operator does not apply to {:.40} and {:.40}", left.repr(), right.repr()));
}

// Unlike double, long double holds every int64_t.
long double exact(const Value& number) {
  return is_whole(number) ? static_cast<long double>(number.integer()) : number.real();
}

bool equal(const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return exact(left) == exact(right);
  return left == right;
}

std::partial_ordering order(const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return exact(left) <=> exact(right);
  if (left.type() != right.type() || left.is_none()) mismatch(left, right);
  if (left.type() == Type::kText) return left.text() <=> right.text();
  const auto [first, second] = std::ranges::mismatch(left.list(), right.list(), equal);
  if (first != left.list().end() && second != right.list().end()) return order(*first, *second);
  return left.list().size() <=> right.list().size();
}

bool compare(Op op, const Value& left, const Value& right) {
  if (op == Op::kEqual || op == Op::kNotEqual) return equal(left, right) == (op == Op::kEqual);
  const std::partial_ordering result = order(left, right);
  if (std::is_eq(result)) return op == Op::kLessEqual || op == Op::kGreaterEqual;
  return op == Op::kLess || op == Op::kLessEqual ? std::is_lt(result) : std::is_gt(result);
}

double real_power(double base, double exponent) {
  const double result = std::pow(base, exponent);
  if (!std::isfinite(result) && std::isfinite(base) && std::isfinite(exponent)) {
    throw BadInput(fmt::format("{} ** {} is no finite real number", base, exponent));
  }
  return result;
}

Value integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) return real_power(static_cast<double>(base), static_cast<double>(exponent));
  // Beyond this only -1, 0 and 1 have powers that fit, and those repeat.
  if (exponent > 64) exponent = 64 + exponent % 2;
  int64_t result = 1;
  for (; exponent > 0; --exponent) result = narrow(__int128_t{result} * base).integer();
  return result;
}

Value integer_arithmetic(Op op, int64_t left, int64_t right) {
  const __int128_t wide = left;
  switch (op) {
    case Op::kAdd:
      return narrow(wide + right);
    case Op::kSubtract:
      return narrow(wide - right);
    case Op::kMultiply:
      return narrow(wide * right);
    case Op::kDivide:
      // Dividing in the wider type rounds twice, so it is kept for what a double cannot hold.
      if (std::max(std::fabs(left), std::fabs(right)) < 0x1p53) {
        return static_cast<double>(left) / static_cast<double>(right);
      }
      return static_cast<double>(static_cast<long double>(left) / right);
    case Op::kFloorDivide:
    case Op::kModulo: {
      if (right == -1) return narrow(op == Op::kModulo ? 0 : -wide);
      const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
      if (op == Op::kModulo) return left % right + (rounded_up ? right : 0);
      return left / right - (rounded_up ? 1 : 0);
    }
    default:
      return integer_power(left, right);
  }
}

double real_arithmetic(Op op, double left, double right) {
  switch (op) {
    case Op::kAdd:
      return left + right;
    case Op::kSubtract:
      return left - right;
    case Op::kMultiply:
      return left * right;
    case Op::kDivide:
      return left / right;
    case Op::kPower:
      return real_power(left, right);
    default:
      break;
  }
  const double rest = std::fmod(left, right);
  const bool rounded_up = rest != 0 && (rest < 0) != (right < 0);
  if (op == Op::kModulo) return rounded_up ? rest + right : std::copysign(rest, right);
  const double quotient = (left - rest) / right - (rounded_up ? 1 : 0);
  if (quotient == 0) return std::copysign(0.0, left / right);
  return std::floor(quotient) + (quotient - std::floor(quotient) > 0.5 ? 1 : 0);
}

Value bitwise(Op op, const Value& left, const Value& right) {
  const int64_t first = whole(left);
  const int64_t second = whole(right);
  if (op == Op::kShiftLeft || op == Op::kShiftRight) {
    if (second < 0) throw BadInput("a shift count is negative");
    if (op == Op::kShiftRight) return first >> std::min<int64_t>(second, 63);
    return narrow(__int128_t{first} << std::min<int64_t>(second, 64));
  }
  int64_t bits = first ^ second;
  if (op == Op::kBitAnd) bits = first & second;
  if (op == Op::kBitOr) bits = first | second;
  if (left.type() == Type::kBoolean && right.type() == Type::kBoolean) return bits != 0;
  return bits;
}

template <typename Sequence>
Value repeat(const Sequence& part, int64_t times) {
  Sequence all;
  for (; times > 0 && !part.empty(); --times) all.insert(all.end(), part.begin(), part.end());
  return Value(std::move(all));
}

Value sequence_arithmetic(Op op, const Value& left, const Value& right, Frame& frame) {
  if (op == Op::kAdd && left.type() == right.type() && !left.is_none()) {
    if (left.type() == Type::kText) return left.text() + right.text();
    Value::List all = left.list();
    all.insert(all.end(), right.list().begin(), right.list().end());
    return Value(std::move(all));
  }
  const Value& part = is_whole(left) ? right : left;
  const Value& times = is_whole(left) ? left : right;
  if (op != Op::kMultiply || !is_whole(times) || part.is_none()) mismatch(left, right);
  frame.charge((weight(part) - 1) * std::clamp<int64_t>(times.integer(), 0, INT32_MAX));
  return part.type() == Type::kText ? repeat(part.text(), times.integer())
                                    : repeat(part.list(), times.integer());
}

Value item(const Value& sequence, const Value& index, Frame& frame) {
  if (sequence.type() == Type::kText) frame.charge(weight(sequence));
  const Value list = as_list(sequence);
  const int64_t size = std::ssize(list.list());
  const int64_t position = whole(index);
  if (position < -size || position >= size) {
    throw BadInput(fmt::format("index {} is outside a list of {}", position, size));
  }
  return list.list()[position < 0 ? position + size : position];
}

bool contains(const Value& sequence, const Value& wanted, Frame& frame) {
  if (sequence.type() == Type::kText) {
    frame.charge(weight(sequence) * weight(wanted) / 64);
    return sequence.text().find(wanted.text()) != std::string::npos;
  }
  return std::ranges::any_of(sequence.list(),
                             [&](const Value& other) { return equal(other, wanted); });
}

}  // namespace

bool is_whole(const Value& value) {
  return value.type() == Type::kInteger || value.type() == Type::kBoolean;
}

int64_t whole(const Value& value) {
  if (!is_whole(value)) throw BadInput(fmt::format("expected an int, not {:.40}", value.repr()));
  return value.integer();
}

Value narrow(__int128_t value) {
  if (value < INT64_MIN || value > INT64_MAX) throw BadInput("an integer does not fit in 64 bits");
  return static_cast<int64_t>(value);
}

uint64_t weight(const Value& value) {
  if (value.type() == Type::kText) return 1 + value.text().size();
  uint64_t total = 1;
  if (value.type() == Type::kList) {
    for (const Value& part : value.list()) total += weight(part);
  }
  return total;
}

Value as_list(const Value& value) {
  if (value.type() != Type::kText) return value;
  std::vector<std::string> letters;
  for (const char byte : value.text()) {
    if ((byte & 0xC0) != 0x80 || letters.empty()) letters.emplace_back();
    letters.back() += byte;
  }
  return Value(Value::List(letters.begin(), letters.end()));
}

Value apply_unary(Op op, const Value& operand) {
  if (op == Op::kNot) return !operand.truth();
  if (op == Op::kInvert) return ~whole(operand);
  const int sign = op == Op::kNegate ? -1 : 1;
  return is_whole(operand) ? narrow(__int128_t{operand.integer()} * sign) : operand.real() * sign;
}

Value apply_binary(Op op, const Value& left, const Value& right, Frame& frame) {
  if (op == Op::kIndex) return item(left, right, frame);
  const bool numbers = left.is_number() && right.is_number();
  if (!numbers) frame.charge(weight(left) + weight(right));
  if (op == Op::kIn) return contains(right, left, frame);
  if (op >= Op::kEqual) return compare(op, left, right);
  if (op >= Op::kShiftLeft) return bitwise(op, left, right);
  if (!numbers) return sequence_arithmetic(op, left, right, frame);
  if (op >= Op::kDivide && op <= Op::kModulo && !right.truth()) throw BadInput("division by zero");
  if (is_whole(left) && is_whole(right)) {
    return integer_arithmetic(op, left.integer(), right.integer());
  }
  return real_arithmetic(op, left.real(), right.real());
}

}  // namespace shortlist::kernels
