// The functions that expressions may call.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <set>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/expression/element_type.h"
#include "kernels/expression/node.h"

namespace shortlist::kernels {
namespace {

using Type = Value::Type;
constexpr size_t kAny = SIZE_MAX;

template <typename Number>
Number from_text(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) {
    throw BadInput(fmt::format("'{:.40}' is not such a number", text));
  }
  return number;
}

Value to_integer(const Value& number, double (*round)(double)) {
  if (is_whole(number)) return number.integer();
  const double rounded = round(number.real());
  if (std::isnan(rounded) || rounded < -0x1p63 || rounded >= 0x1p63) {
    throw BadInput(fmt::format("{} does not fit in 64 bits", number.repr()));
  }
  return static_cast<int64_t>(rounded);
}

Value extreme(Op better, Arguments arguments, Frame& frame) {
  const Value list = arguments.size() == 1 ? as_list(arguments[0]) : Value();
  const Arguments all = arguments.size() == 1 ? Arguments(list.list()) : arguments;
  if (all.empty()) throw BadInput("an empty list has no min or max");
  const Value* best = all.data();
  for (const Value& other : all.subspan(1)) {
    if (apply_binary(better, other, *best, frame).truth()) best = &other;
  }
  return *best;
}

Value reduce(Op op, const Value& items, Value total, Frame& frame) {
  const Value list = as_list(items);
  for (const Value& item : list.list()) total = apply_binary(op, total, item, frame);
  return total;
}

int64_t count_true(const Value& items) {
  return std::ranges::count_if(as_list(items).list(), &Value::truth);
}

int64_t length(const Value& items) { return std::ssize(as_list(items).list()); }

Value range(Arguments arguments, Frame& frame) {
  const bool has_start = arguments.size() > 1;
  const int64_t stop = whole(arguments[has_start ? 1 : 0]);
  const int64_t step = arguments.size() > 2 ? whole(arguments[2]) : 1;
  if (step == 0) throw BadInput("a range's step is 0");
  Value::List items;
  for (__int128_t i = has_start ? whole(arguments[0]) : 0; step > 0 ? i < stop : i > stop;
       i += step) {
    frame.charge(1);
    items.push_back(narrow(i));
  }
  return Value(std::move(items));
}

Value round(Arguments arguments, Frame& /*frame*/) {
  const Value& number = arguments[0];
  if (arguments.size() == 1) return to_integer(number, std::nearbyint);
  const int64_t digits = whole(arguments[1]);
  if (digits < 0) throw BadInput("round() to a negative number of digits is not supported");
  if (is_whole(number)) return number.integer();
  return from_text<double>(fmt::format("{:.{}f}", number.real(), std::min<int64_t>(digits, 400)));
}

// Python raises where C gives a NaN or an infinity for a finite number.
double checked(double (*function)(double), const Value& number) {
  const double result = function(number.real());
  if (std::isnan(result) ? !std::isnan(number.real())
                         : std::isinf(result) && std::isfinite(number.real())) {
    throw BadInput(fmt::format("{} is outside the function's domain", number.repr()));
  }
  return result;
}

template <double (*function)(double)>
Value real_function(Arguments arguments, Frame& /*frame*/) {
  return checked(function, arguments[0]);
}

template <double (*function)(double)>
Value rounding(Arguments arguments, Frame& /*frame*/) {
  return to_integer(arguments[0], function);
}

Value logarithm(Arguments arguments, Frame& frame) {
  Value natural = checked(std::log, arguments[0]);
  if (arguments.size() == 1) return natural;
  return apply_binary(Op::kDivide, natural, checked(std::log, arguments[1]), frame);
}

Value gcd(Arguments arguments, Frame& /*frame*/) {
  uint64_t result = 0;
  for (const Value& number : arguments) {
    const __int128_t wide = whole(number);
    result = std::gcd(result, static_cast<uint64_t>(wide < 0 ? -wide : wide));
  }
  return narrow(result);
}

Value ceil_div(Arguments arguments, Frame& frame) {
  const Value negated = apply_unary(Op::kNegate, arguments[0]);
  return apply_unary(Op::kNegate, apply_binary(Op::kFloorDivide, negated, arguments[1], frame));
}

Value size_of(Arguments arguments, Frame& /*frame*/) {
  const std::optional<ElementType> type = parse_type(arguments[0].text());
  if (!type) throw BadInput(fmt::format("{:.40} is not an OpenCL C type", arguments[0].repr()));
  return static_cast<int64_t>(type->bytes());
}

Value copy(Arguments arguments, Frame& /*frame*/) { return Value(as_list(arguments[0]).list()); }

Value reversed(Arguments arguments, Frame& /*frame*/) {
  Value::List items = as_list(arguments[0]).list();
  std::ranges::reverse(items);
  return Value(std::move(items));
}

Value sorted(Arguments arguments, Frame& frame) {
  Value::List items = as_list(arguments[0]).list();
  // Python refuses to order a number and a string.
  for (size_t i = 1; i < items.size(); ++i) apply_binary(Op::kLess, items[i - 1], items[i], frame);
  std::ranges::stable_sort(items, std::less());
  return Value(std::move(items));
}

// A set is a list in rising order.
Value set(Arguments arguments, Frame& /*frame*/) {
  const Value items = as_list(arguments[0]);
  const std::set<Value> distinct(items.list().begin(), items.list().end());
  return Value(Value::List(distinct.begin(), distinct.end()));
}

// Of a sequence, its start, its stop and its step, of which any may be None.
Value slice(Arguments arguments, Frame& /*frame*/) {
  const Value all = as_list(arguments[0]);
  const int64_t size = std::ssize(all.list());
  const int64_t step = arguments[3].is_none() ? 1 : whole(arguments[3]);
  if (step == 0) throw BadInput("a slice's step is 0");
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = size + low;
  const auto bound = [&](const Value& given, int64_t otherwise) -> int64_t {
    if (given.is_none()) return otherwise;
    return std::clamp(whole(given) + (whole(given) < 0 ? size : 0), low, high);
  };
  const int64_t stop = bound(arguments[2], step > 0 ? high : low);
  Value::List items;
  for (__int128_t i = bound(arguments[1], step > 0 ? low : high); step > 0 ? i < stop : i > stop;
       i += step) {
    items.push_back(all.list()[static_cast<size_t>(i)]);
  }
  if (arguments[0].type() != Type::kText) return Value(std::move(items));
  std::string text;
  for (const Value& letter : items) text += letter.text();
  return text;
}

Value arange(Arguments arguments, Frame& frame) {
  if (std::ranges::all_of(arguments, is_whole)) return range(arguments, frame);
  const double start = arguments.size() > 1 ? arguments[0].real() : 0;
  const double step = arguments.size() > 2 ? arguments[2].real() : 1;
  const double length = (arguments[arguments.size() > 1 ? 1 : 0].real() - start) / step;
  const int64_t count = to_integer(length, std::ceil).integer();
  // NumPy steps by the difference of its first two items.
  const double stride = (start + step) - start;
  Value::List items;
  for (int64_t i = 0; i < count; ++i) {
    frame.charge(1);
    items.emplace_back(start + static_cast<double>(i) * stride);
  }
  return Value(std::move(items));
}

Value linspace(Arguments arguments, Frame& frame) {
  const int64_t count = whole(arguments[2]);
  const double start = arguments[0].real();
  const double stop = arguments[1].real();
  const double step = count > 1 ? (stop - start) / static_cast<double>(count - 1) : 0;
  Value::List items;
  for (int64_t i = 0; i < count; ++i) {
    frame.charge(1);
    items.emplace_back(i > 0 && i == count - 1 ? stop : static_cast<double>(i) * step + start);
  }
  return Value(std::move(items));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"abs", 1, 1,
     [](Arguments a, Frame&) {
       return apply_unary(std::signbit(a[0].real()) ? Op::kNegate : Op::kPositive, a[0]);
     }},
    {"all", 1, 1, [](Arguments a, Frame&) -> Value { return count_true(a[0]) == length(a[0]); }},
    {"any", 1, 1, [](Arguments a, Frame&) -> Value { return count_true(a[0]) > 0; }},
    {"bool", 1, 1, [](Arguments a, Frame&) -> Value { return a[0].truth(); }},
    {"float", 1, 1,
     [](Arguments a, Frame&) -> Value {
       return a[0].type() == Type::kText ? from_text<double>(a[0].text()) : a[0].real();
     }},
    {"int", 1, 1,
     [](Arguments a, Frame&) -> Value {
       if (a[0].type() == Type::kText) return from_text<int64_t>(a[0].text());
       return to_integer(a[0], std::trunc);
     }},
    {"len", 1, 1, [](Arguments a, Frame&) -> Value { return length(a[0]); }},
    {"list", 1, 1, copy},
    {"max", 1, kAny, [](Arguments a, Frame& f) { return extreme(Op::kGreater, a, f); }},
    {"min", 1, kAny, [](Arguments a, Frame& f) { return extreme(Op::kLess, a, f); }},
    {"pow", 2, 2, [](Arguments a, Frame& f) { return apply_binary(Op::kPower, a[0], a[1], f); }},
    {"range", 1, 3, range},
    {"reversed", 1, 1, reversed},
    {"round", 1, 2, round},
    {"set", 1, 1, set},
    {"sorted", 1, 1, sorted},
    {"tuple", 1, 1, copy},
    // No expression can spell this name.
    {"[:]", 4, 4, slice},
    {"numpy.arange", 1, 3, arange},
    {"numpy.array", 1, 1, copy},
    {"numpy.linspace", 3, 3, linspace},
    {"str", 1, 1, [](Arguments a, Frame&) -> Value { return a[0].str(); }},
    {"sum", 1, 2,
     [](Arguments a, Frame& f) { return reduce(Op::kAdd, a[0], a.size() > 1 ? a[1] : 0, f); }},
    {"ceil_div", 2, 2, ceil_div},
    {"round_up", 2, 2,
     [](Arguments a, Frame& f) { return apply_binary(Op::kMultiply, ceil_div(a, f), a[1], f); }},
    {"sizeof", 1, 1, size_of},
    {"math.ceil", 1, 1, rounding<std::ceil>},
    {"math.floor", 1, 1, rounding<std::floor>},
    {"math.trunc", 1, 1, rounding<std::trunc>},
    {"math.sqrt", 1, 1, real_function<std::sqrt>},
    {"math.exp", 1, 1, real_function<std::exp>},
    {"math.log2", 1, 1, real_function<std::log2>},
    {"math.log10", 1, 1, real_function<std::log10>},
    {"math.sin", 1, 1, real_function<std::sin>},
    {"math.cos", 1, 1, real_function<std::cos>},
    {"math.tan", 1, 1, real_function<std::tan>},
    {"math.fabs", 1, 1, real_function<std::fabs>},
    {"math.log", 1, 2, logarithm},
    {"math.gcd", 1, kAny, gcd},
    {"math.prod", 1, 1, [](Arguments a, Frame& f) { return reduce(Op::kMultiply, a[0], 1, f); }},
    {"math.pow", 2, 2,
     [](Arguments a, Frame& f) { return apply_binary(Op::kPower, a[0].real(), a[1].real(), f); }},
});

}  // namespace

const Function& find_function(const std::string& name) {
  std::vector<std::string> names;
  const auto* found = std::ranges::find(kFunctions, name, &Function::name);
  if (found != kFunctions.end()) return *found;
  for (const Function& function : kFunctions) {
    if (function.name == "math." + name) {
      throw BadInput(fmt::format("unknown function '{0}'; did you mean 'math.{0}'?", name));
    }
    names.emplace_back(function.name);
  }
  throw BadInput(fmt::format("unknown function '{:.80}'; {}", name, suggest_spelling(name, names)));
}

}  // namespace shortlist::kernels
