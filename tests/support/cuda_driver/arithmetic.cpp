#include "tests/support/cuda_driver/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace stand_in {
namespace {

using In = const Instruction&;
using Bits = uint64_t;
using Wide = __int128;
using Table = std::map<std::string_view, Operation>;

float single(Bits bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
Bits bits_of(float value) { return std::bit_cast<uint32_t>(value); }

Wide integer(Type type, Bits bits) {
  bits = extend(type, bits);
  return type.kind == Type::kSigned ? Wide{static_cast<int64_t>(bits)} : Wide{bits};
}

Bits saturate(Type type, Wide value) {
  const Wide end = Wide{1} << (type.bits - (type.kind == Type::kSigned ? 1 : 0));
  return std::clamp(value, type.kind == Type::kSigned ? -end : 0, end - 1);
}

double whole(double value, Rounding rounding) {
  if (rounding == Rounding::kNearest) return std::nearbyint(value);
  if (rounding == Rounding::kToZero) return std::trunc(value);
  return rounding == Rounding::kDown ? std::floor(value) : std::ceil(value);
}

double real(Type type, Bits bits) {
  if (type.bits == 64) return std::bit_cast<double>(bits);
  if (type.bits == 32) return single(bits);
  if (type.kind == Type::kBfloat) return single(bits << 16);
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return (bits & 0x8000) != 0 ? -size : size;
}

// The value in the instruction's floating type.
Bits rounded(In in, double value) {
  if (in.saturates) value = value > 0 ? std::min(value, 1.0) : 0;
  const int bits = in.type.bits;
  if (bits == 64) return std::bit_cast<Bits>(value);
  if (bits == 32 && in.rounding == Rounding::kNearest) return bits_of(static_cast<float>(value));
  const int fraction = bits == 32 ? 23 : in.type.kind == Type::kBfloat ? 7 : 10;
  const Bits sign = Bits{1} << (bits - 1);
  const Bits infinity = sign - (Bits{1} << fraction);
  if (std::isnan(value)) return sign - 1;
  Bits size = value == 0 ? 0 : infinity;
  if (std::isfinite(value) && value != 0) {
    const int least = 2 - (1 << (bits - fraction - 2));
    const int exponent = std::max(std::ilogb(value), least);
    const double steps = std::abs(whole(std::ldexp(value, fraction - exponent), in.rounding));
    size = (static_cast<Bits>(exponent - least) << fraction) + static_cast<Bits>(steps);
    const bool may_overflow = whole(std::copysign(0.75, value), in.rounding) != 0;
    size = std::min(size, may_overflow ? infinity : infinity - 1);
  }
  return size | (std::signbit(value) ? sign : 0);
}

template <typename Number>
Bits compare(In in, Number a, Number b) {
  return (in.mode & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered)) != 0;
}

Bits convert(In in, Bits a, Bits b, Bits /*c*/) {
  const Type from = in.source_type;
  if (in.type.is_pair) return rounded(in, real(from, a)) << 16 | rounded(in, real(from, b));
  if (!from.is_float()) {
    const Wide value = integer(from, a);
    if (in.type.is_float()) return rounded(in, static_cast<double>(value));
    return extend(in.type, in.saturates ? saturate(in.type, value) : static_cast<Bits>(value));
  }
  const double value = in.rounds_to_integer ? whole(real(from, a), in.rounding) : real(from, a);
  if (in.type.is_float()) return rounded(in, value);
  if (std::isnan(value)) return 0;
  return saturate(in.type, static_cast<Wide>(std::clamp(value, -0x1p65, 0x1p65)));
}

// Each makes an operation from a function of one to three numbers.
template <typename Function, typename Number>
auto call(Number a, [[maybe_unused]] Number b, [[maybe_unused]] Number c) {
  if constexpr (std::is_invocable_v<Function, Number>) {
    return Function{}(a);
  } else if constexpr (std::is_invocable_v<Function, Number, Number>) {
    return Function{}(a, b);
  } else {
    return Function{}(a, b, c);
  }
}
template <typename Function>
Operation on_bits(Function /*function*/) {
  return [](In, Bits a, Bits b, Bits c) -> Bits { return call<Function>(a, b, c); };
}
template <typename Function>
Operation on_integers(Function /*function*/) {
  return [](In in, Bits a, Bits b, Bits c) -> Bits {
    return call<Function>(integer(in.type, a), integer(in.type, b), integer(in.type, c));
  };
}
template <typename Function>
Operation on_singles(Function /*function*/) {
  return [](In, Bits a, Bits b, Bits c) {
    return bits_of(call<Function>(single(a), single(b), single(c)));
  };
}
template <typename Function>
Operation on_reals(Function /*function*/) {
  return [](In in, Bits a, Bits b, Bits c) {
    const auto part = [&](int shift) {
      return rounded(in, call<Function>(real(in.type, a >> shift), real(in.type, b >> shift),
                                        real(in.type, c >> shift)));
    };
    return in.type.is_pair ? part(16) << 16 | part(0) : part(0);
  };
}

Bits multiply_high(In in, Bits a, Bits b, Bits c) {
  const auto product = static_cast<unsigned __int128>(integer(in.type, a)) * integer(in.type, b);
  return static_cast<Bits>(product >> in.type.bits) + c;
}

Bits multiply_wide(In in, Bits a, Bits b, Bits c) {
  return extend(in.type, a) * extend(in.type, b) + c;
}

Bits permute(In /*in*/, Bits a, Bits b, Bits c) {
  const Bits bytes = b << 32 | static_cast<uint32_t>(a);
  Bits result = 0;
  for (int i = 0; i < 4; ++i, c >>= 4) {
    const Bits byte = bytes >> (c & 7) * 8 & 255;
    result |= ((c & 8) != 0 ? (byte >> 7) * 255 : byte) << i * 8;
  }
  return result;
}

Bits shift_count(In in, Bits count) { return std::min<uint32_t>(count, in.type.bits); }
Bits joined(Bits low, Bits high) { return high << 32 | static_cast<uint32_t>(low); }

const Table& untyped_operations() {
  static const Table table{
      {"mov", on_bits([](Bits a) { return a; })},
      {"selp", on_bits([](Bits a, Bits b, Bits c) { return (c & 1) != 0 ? a : b; })},
      {"exch", on_bits([](Bits, Bits b) { return b; })},
      {"cvt", convert},
  };
  return table;
}

// An operand that an instruction lacks is zero, so `mul` is `mad`.
const Table& integer_operations() {
  static const Table table{
      {"add", on_bits(std::plus())},
      {"sub", on_bits(std::minus())},
      {"neg", on_bits(std::negate())},
      {"and", on_bits(std::bit_and())},
      {"or", on_bits(std::bit_or())},
      {"xor", on_bits(std::bit_xor())},
      {"not", on_bits(std::bit_not())},
      {"mul.lo", on_bits(std::multiplies())},
      {"mad.lo", on_bits([](Bits a, Bits b, Bits c) { return a * b + c; })},
      {"add.with_carry", on_bits([](Bits a, Bits b, Bits c) { return a + b + c; })},
      {"sub.with_carry", on_bits([](Bits a, Bits b, Bits c) { return a - b - c; })},
      {"add.carry",
       [](In in, Bits a, Bits b, Bits c) -> Bits {
         return (Wide{extend(in.type, a)} + extend(in.type, b) + c) >> in.type.bits;
       }},
      {"sub.carry",
       [](In in, Bits a, Bits b, Bits c) -> Bits {
         return Wide{extend(in.type, a)} - extend(in.type, b) - c < 0;
       }},
      {"mul.hi", multiply_high},
      {"mad.hi", multiply_high},
      {"mul.wide", multiply_wide},
      {"mad.wide", multiply_wide},
      {"div", on_integers([](Wide a, Wide b) { return b == 0 ? -1 : a / b; })},
      {"rem", on_integers([](Wide a, Wide b) { return b == 0 ? -1 : a % b; })},
      {"abs", on_integers([](Wide a) { return a < 0 ? -a : a; })},
      {"min", on_integers([](Wide a, Wide b) { return std::min(a, b); })},
      {"max", on_integers([](Wide a, Wide b) { return std::max(a, b); })},
      {"inc", on_integers([](Wide a, Wide b) { return a >= b ? 0 : a + 1; })},
      {"dec", on_integers([](Wide a, Wide b) { return a == 0 || a > b ? b : a - 1; })},
      {"cas", on_integers([](Wide a, Wide b, Wide c) { return a == b ? c : a; })},
      {"popc", on_integers([](Wide a) { return std::popcount(static_cast<Bits>(a)); })},
      {"clz",
       [](In in, Bits a, Bits, Bits) -> Bits {
         return in.type.bits - std::bit_width(extend(in.type, a));
       }},
      {"brev",
       [](In in, Bits a, Bits, Bits) {
         Bits result = 0;
         for (int i = 0; i < in.type.bits; ++i) result = result << 1 | (a >> i & 1);
         return result;
       }},
      {"shl", [](In in, Bits a, Bits b, Bits) -> Bits { return Wide{a} << shift_count(in, b); }},
      {"shr",
       [](In in, Bits a, Bits b, Bits) -> Bits {
         return integer(in.type, a) >> shift_count(in, b);
       }},
      {"shf.l.wrap", on_bits([](Bits a, Bits b, Bits c) { return joined(a, b) << c % 32 >> 32; })},
      {"shf.r.wrap", on_bits([](Bits a, Bits b, Bits c) { return joined(a, b) >> c % 32; })},
      {"bfe",
       [](In in, Bits a, Bits b, Bits c) -> Bits {
         const Type field{in.type.kind, static_cast<uint8_t>(shift_count(in, c & 255))};
         if (field.bits == 0) return 0;
         return extend(field, integer(in.type, a) >> shift_count(in, b & 255));
       }},
      {"prmt", permute},
      {"mapa", on_bits([](Bits a, Bits rank) {
         return (a & (kSharedWindow | ((1 << kRankShift) - 1))) | (rank % 128 + 1) << kRankShift;
       })},
      {"setp", [](In in, Bits a, Bits b,
                  Bits) { return compare(in, integer(in.type, a), integer(in.type, b)); }},
  };
  return table;
}

// The commonest, made quick.
const Table& single_operations() {
  static const Table table{
      {"add", on_singles(std::plus())},
      {"sub", on_singles(std::minus())},
      {"mul", on_singles(std::multiplies())},
      {"fma", on_singles([](float a, float b, float c) { return std::fma(a, b, c); })},
  };
  return table;
}

const Table& real_operations() {
  static const Table table{
      {"add", on_reals(std::plus())},
      {"sub", on_reals(std::minus())},
      {"mul", on_reals(std::multiplies())},
      {"div", on_reals(std::divides())},
      {"neg", on_reals(std::negate())},
      {"fma", on_reals([](double a, double b, double c) { return std::fma(a, b, c); })},
      {"min", on_reals([](double a, double b) { return std::fmin(a, b); })},
      {"max", on_reals([](double a, double b) { return std::fmax(a, b); })},
      {"copysign", on_reals([](double a, double b) { return std::copysign(b, a); })},
      {"abs", on_reals([](double a) { return std::abs(a); })},
      {"rcp", on_reals([](double a) { return 1 / a; })},
      {"sqrt", on_reals([](double a) { return std::sqrt(a); })},
      {"rsqrt", on_reals([](double a) { return 1 / std::sqrt(a); })},
      {"ex2", on_reals([](double a) { return std::exp2(a); })},
      {"lg2", on_reals([](double a) { return std::log2(a); })},
      {"sin", on_reals([](double a) { return std::sin(a); })},
      {"cos", on_reals([](double a) { return std::cos(a); })},
      {"tanh", on_reals([](double a) { return std::tanh(a); })},
      {"setp",
       [](In in, Bits a, Bits b, Bits) { return compare(in, real(in.type, a), real(in.type, b)); }},
  };
  return table;
}

}  // namespace

Operation find_operation(std::string_view name, const Instruction& instruction) {
  const auto from = [&](const Table& table) {
    return table.contains(name) ? table.at(name) : nullptr;
  };
  if (const Operation found = from(untyped_operations())) return found;
  if (!instruction.type.is_float()) {
    return instruction.saturates ? nullptr : from(integer_operations());
  }
  const bool is_plain = instruction.type.bits == 32 && !instruction.saturates &&
                        instruction.rounding == Rounding::kNearest;
  const Operation quick = is_plain ? from(single_operations()) : nullptr;
  return quick != nullptr ? quick : from(real_operations());
}

}  // namespace stand_in
