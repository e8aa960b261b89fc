#include "kernels/base/value.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/base/error.h"

namespace shortlist::kernels {
namespace {

[[noreturn]] void wrong_type(const Value& value, const char* wanted) {
  throw BadInput(fmt::format("expected {}, not {:.80}", wanted, value.repr()));
}

// Unlike double, long double holds every int64_t.
long double exact(const Value& number) {
  const int64_t* integer = number.if_integer();
  return integer != nullptr ? static_cast<long double>(*integer) : number.real();
}

}  // namespace

bool Value::truth() const {
  if (is_number()) return real() != 0;
  if (type() == Type::kText) return !text().empty();
  return type() == Type::kList && !list().empty();
}

int64_t Value::integer() const {
  if (const int64_t* value = if_integer()) return *value;
  if (is_number() && real() == std::floor(real()) && std::abs(real()) < 0x1p63) {
    return static_cast<int64_t>(real());
  }
  wrong_type(*this, "a whole number");
}

double Value::real() const {
  if (const int64_t* value = if_integer()) return static_cast<double>(*value);
  if (const auto* value = std::get_if<double>(&data_)) return *value;
  if (const auto* value = std::get_if<bool>(&data_)) return *value ? 1 : 0;
  wrong_type(*this, "a number");
}

const std::string& Value::text() const {
  if (type() != Type::kText) wrong_type(*this, "a string");
  return *std::get<std::shared_ptr<const std::string>>(data_);
}

const Value::List& Value::list() const {
  if (type() != Type::kList) wrong_type(*this, "a list");
  return *std::get<std::shared_ptr<const List>>(data_);
}

std::string Value::str() const { return type() == Type::kText ? text() : repr(); }

std::string Value::repr() const {
  switch (type()) {
    case Type::kNone:
      return "None";
    case Type::kBoolean:
      return truth() ? "True" : "False";
    case Type::kInteger:
      return std::to_string(integer());
    case Type::kReal: {
      if (std::isnan(real())) return "nan";
      const std::string digits = fmt::format("{}", real());
      return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
    }
    case Type::kText: {
      std::string quoted = "'";
      for (const char letter : text()) {
        if (letter == '\'' || letter == '\\' || letter == '\n') quoted += '\\';
        quoted += letter == '\n' ? 'n' : letter;
      }
      return quoted + "'";
    }
    case Type::kList:
      break;
  }
  std::string items;
  for (const Value& item : list()) items += (items.empty() ? "" : ", ") + item.repr();
  return "[" + items + "]";
}

std::weak_ordering Value::operator<=>(const Value& other) const {
  if (if_integer() != nullptr && other.if_integer() != nullptr) {
    return *if_integer() <=> *other.if_integer();
  }
  if (is_number() && other.is_number()) return std::weak_order(exact(*this), exact(other));
  if (type() != other.type() || is_none()) return type() <=> other.type();
  if (type() == Type::kText) return text() <=> other.text();
  return std::lexicographical_compare_three_way(list().begin(), list().end(), other.list().begin(),
                                                other.list().end());
}

std::string to_string(const Settings& settings) {
  std::string text;
  for (const auto& [name, value] : settings) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value.str());
  }
  return text;
}

}  // namespace shortlist::kernels
