#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace shortlist::kernels {

// A Python value. It is immutable and cheap to copy.
class Value {
 public:
  using List = std::vector<Value>;
  enum class Type { kNone, kBoolean, kInteger, kReal, kText, kList };

  Value() = default;
  Value(bool value) : data_(value) {}
  Value(int value) : data_(int64_t{value}) {}
  Value(int64_t value) : data_(value) {}
  Value(double value) : data_(value) {}
  Value(std::string value) : data_(std::make_shared<const std::string>(std::move(value))) {}
  Value(const char* value) : Value(std::string(value)) {}
  explicit Value(List items) : data_(std::make_shared<const List>(std::move(items))) {}

  Type type() const { return static_cast<Type>(data_.index()); }
  bool is_none() const { return type() == Type::kNone; }
  bool is_number() const { return type() >= Type::kBoolean && type() <= Type::kReal; }
  // Null unless the type is kInteger.
  const int64_t* if_integer() const { return std::get_if<int64_t>(&data_); }

  bool truth() const;
  // These throw BadInput for a value of another type. A boolean counts as a number, and a real
  // with no fraction as an integer.
  int64_t integer() const;
  double real() const;
  const std::string& text() const;
  const List& list() const;

  // As Python's str() and repr().
  std::string str() const;
  std::string repr() const;

  // A total order for keys. As in Python, numbers compare by value: 1 == 1.0 == True.
  std::weak_ordering operator<=>(const Value& other) const;
  bool operator==(const Value& other) const { return std::is_eq(*this <=> other); }

 private:
  std::variant<std::monostate, bool, int64_t, double, std::shared_ptr<const std::string>,
               std::shared_ptr<const List>>
      data_;
};

// Named values.
using Settings = std::map<std::string, Value>;
using Problem = Settings;
// Each parameter of one variant and, in a spec with named variants, kVariantKey.
using Config = Settings;
inline constexpr const char* kVariantKey = "variant";

// "k=64,m=512".
std::string to_string(const Settings& settings);

}  // namespace shortlist::kernels
