#include "kernels/analysis/interpreter/abstract_value.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace shortlist::kernels::analysis {
namespace {

// Doubles hold whole numbers exactly up to here.
constexpr double kLargestExact = 0x1p53;

int64_t whole(double value) {
  return std::abs(value) <= kLargestExact ? static_cast<int64_t>(value) : 0;
}

double power_of_two(double exponent) { return uint64_t{1} << (whole(exponent) & 63); }

template <typename Function>
void compute(AbstractValue& result, const AbstractValue& a, const AbstractValue& b,
             Function function) {
  if (result.origin.directions == 0) {
    result.at.fill(function(a.here(), b.here()));
  } else {
    // Most values are the same throughout a group.
    const size_t count = result.origin.directions & kLocalIds ? result.at.size() : kDirectionCount;
    for (size_t i = 0; i < count; ++i) result.at[i] = function(a.at[i], b.at[i]);
    std::fill(result.at.begin() + count, result.at.end(), result.here());
  }
}

void compute(Operator op, AbstractValue& result, const AbstractValue& a, const AbstractValue& b) {
  const auto with = [&](auto function) { compute(result, a, b, function); };
  const auto bits = [&](auto function) {
    with([&](double x, double y) { return function(whole(x), whole(y)); });
  };
  using enum Operator;
  switch (op) {
    case kNone:
    case kAdd:
      return with(std::plus());
    case kSubtract:
      return with(std::minus());
    case kMultiply:
      return with(std::multiplies());
    case kDivide:
      if (result.type->kind == Type::Kind::kFloat) return with(std::divides());
      return with([](double x, double y) { return whole(x / y); });
    case kRemainder:
      return with([](double x, double y) { return x - y * whole(x / y); });
    case kShiftLeft:
      return with([](double x, double y) { return x * power_of_two(y); });
    case kShiftRight:
      return bits([](int64_t x, int64_t y) { return x >> (y & 63); });
    case kBitAnd:
      return bits(std::bit_and());
    case kBitOr:
      return bits(std::bit_or());
    case kBitXor:
      return bits(std::bit_xor());
    case kMinimum:
      return with([](double x, double y) { return std::min(x, y); });
    case kMaximum:
      return with([](double x, double y) { return std::max(x, y); });
    case kLess:
      return with(std::less());
    case kLessEqual:
      return with(std::less_equal());
    case kGreater:
      return with(std::greater());
    case kGreaterEqual:
      return with(std::greater_equal());
    case kEqual:
      return with(std::equal_to());
    case kNotEqual:
      return with(std::not_equal_to());
    case kAnd:
      return with(std::logical_and());
    case kOr:
      return with(std::logical_or());
  }
}

// What stands in for data: odd and far apart, so that it passes for no stride.
constexpr double kStart = 7;
constexpr double kJump = 100'003;

// Random-looking data for each sample, of which any few bits are as scattered as real keys are.
constexpr auto kScatter = [] {
  std::array<uint32_t, kSampleCount> values{};
  uint64_t state = 1;
  for (size_t i = 1; i < values.size(); ++i) {
    // Knuth's linear congruential generator, whose high bits are the random ones.
    state = state * 6364136223846793005 + 1442695040888963407;
    values.at(i) = state >> 44;
  }
  return values;
}();

double scattered(const Type* type, int sample) {
  const bool is_narrow = type->kind == Type::Kind::kInteger && type->component_bytes < 4;
  const uint32_t bits = is_narrow ? (1U << (8 * type->component_bytes)) - 1 : UINT32_MAX;
  return (kScatter[sample] + static_cast<uint32_t>(kStart)) & bits;
}

}  // namespace

void Origin::add(const Origin& other) {
  directions |= other.directions;
  buffers |= other.buffers;
  computed |= other.computed;
}

Directions AbstractValue::moving() const {
  Directions directions = 0;
  for (int i = 1; i < kDirectionCount; ++i) directions |= at[i] != here() ? only(i) : 0;
  return directions;
}

void AbstractValue::forget(Directions directions) {
  for (int i = 1; i < kDirectionCount; ++i) {
    if (directions & only(i)) at[i] = here();
  }
  origin.directions &= ~directions;
  bent &= ~directions;
}

AbstractValue uniform(double value, const Type* type, Known known) {
  AbstractValue result{.type = type, .known = known};
  result.at.fill(value);
  return result;
}

AbstractValue opaque(const Type* type, const Origin& origin, Directions jumps) {
  AbstractValue result{.type = type, .origin = origin, .bent = jumps, .known = Known::kNever};
  if (type->is_generic) result.space = AddressSpace::kGlobal;
  for (int i = 0; i < kDirectionCount; ++i)
    result.at[i] = kStart + (jumps & only(i) ? kJump * i : 0);
  for (int sample = 0; sample < kSampleCount; ++sample) {
    result.at[kDirectionCount + sample] = jumps & kLocalIds ? scattered(type, sample) : kStart;
  }
  return result;
}

void follow_address(AbstractValue& value, const AbstractValue& address) {
  // Only integers become addresses.
  if (value.type->kind != Type::Kind::kInteger || !(address.origin.directions & kLocalIds)) return;
  for (int sample = 0; sample < kSampleCount; ++sample) {
    int first = 0;
    while (first < sample && address.of_sample(first) != address.of_sample(sample)) ++first;
    value.at[kDirectionCount + sample] = scattered(value.type, first);
  }
}

const Type* common_type(const Type* a, const Type* b) {
  if (a->is_address()) return a;
  if (b->is_address()) return b;
  if (a->lanes != b->lanes) return a->lanes > b->lanes ? a : b;
  if (a->kind != b->kind) return b->kind == Type::Kind::kFloat ? b : a;
  return a->component_bytes >= b->component_bytes ? a : b;
}

AbstractValue combine(Operator op, const AbstractValue& a, const AbstractValue& b) {
  const AbstractValue& pointer = b.type->is_address() ? b : a;
  AbstractValue result{.type = common_type(a.type, b.type),
                       .origin = a.origin,
                       .bent = a.bent | b.bent,
                       .known = std::min(a.known, b.known),
                       .space = pointer.space,
                       .object = pointer.object};
  result.is_product = op == Operator::kMultiply;
  result.origin.add(b.origin);
  const bool scales = op == Operator::kMultiply && (a.origin.buffers == 0 || b.origin.buffers == 0);
  result.origin.computed |= result.origin.buffers != 0 && !scales;
  compute(op, result, a, b);

  if (op == Operator::kMultiply) result.bent |= a.origin.directions & b.origin.directions;
  if (op == Operator::kShiftLeft) result.bent |= b.origin.directions;
  const bool divides = op == Operator::kDivide || op == Operator::kRemainder;
  if (divides || (op >= Operator::kShiftRight && op <= Operator::kBitXor)) {
    result.bent |= result.origin.directions;
  }
  const bool adds = op == Operator::kAdd || op == Operator::kSubtract;
  if ((result.type->lanes > 1 && (!adds || a.type->lanes != b.type->lanes)) ||
      (divides && b.here() == 0) || !(std::abs(result.here()) <= kLargestExact)) {
    result.known = Known::kNever;
  }
  // What overflows is a hash.
  const auto overflows = [](double probe) { return std::abs(probe) > kLargestExact; };
  if (result.type->kind == Type::Kind::kInteger &&
      (op == Operator::kMultiply || op == Operator::kShiftLeft) &&
      std::ranges::any_of(result.at, overflows)) {
    return opaque(result.type, result.origin);
  }
  if (op >= Operator::kLess) result.type = with_lanes(int_type(), result.type->lanes);
  return result;
}

AbstractValue choose(const AbstractValue& condition, const AbstractValue& chosen,
                     const AbstractValue& otherwise) {
  const bool decided = condition.known != Known::kNever;
  const bool truth = condition.here() != 0;
  AbstractValue result = !decided || truth ? chosen : otherwise;
  result.type = common_type(chosen.type, otherwise.type);
  result.limit(condition.known);
  if (decided && condition.origin.directions == 0) return result;

  result.origin = chosen.origin;
  result.origin.add(otherwise.origin);
  result.bent = chosen.bent | otherwise.bent;
  // A test of the bounds does not change what the data that it guards depends on.
  if (result.origin.buffers != 0) return result;
  result.origin.add(condition.origin);
  for (size_t i = 1; decided && i < result.at.size(); ++i) {
    result.at[i] = condition.at[i] != 0 ? chosen.at[i] : otherwise.at[i];
  }
  return result;
}

void convert(AbstractValue& value, const Type* type) {
  if (type == value.type) return;
  if (type->kind == Type::Kind::kPointer && type->space != AddressSpace::kPrivate) {
    value.space = type->space;
  }
  if (type->lanes != value.type->lanes) value.known = Known::kNever;
  if (type->kind == Type::Kind::kInteger && value.type->kind == Type::Kind::kFloat) {
    if (value.known == Known::kNever) value = opaque(type, value.origin);
    for (double& probe : value.at) probe = static_cast<double>(whole(probe));
  }
  value.type = type;
}

AbstractValue lane_of(const AbstractValue& vector, int lane) {
  const Type* scalar = with_lanes(vector.type, 1);
  if (vector.known == Known::kNever || scalar->kind != Type::Kind::kInteger || lane > 2) {
    return opaque(scalar, vector.origin, vector.moving());
  }
  AbstractValue result = vector;
  result.type = scalar;
  for (double& probe : result.at) {
    probe = std::remainder(std::round(probe / std::pow(kLanePitch, lane)), kLanePitch);
  }
  result.origin.directions = result.moving();
  return result;
}

}  // namespace shortlist::kernels::analysis
