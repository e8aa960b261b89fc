#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

namespace shortlist {

// The value of a parameter, a problem key or a scalar.
class Value {
 public:
  using Variant = std::variant<bool, int64_t, double, std::string>;

  Value(bool value) : data_(value) {}
  template <typename Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Value(Integer value) : data_(static_cast<int64_t>(value)) {}
  Value(double value) : data_(value) {}
  Value(const char* value) : data_(std::string(value)) {}
  Value(std::string value) : data_(std::move(value)) {}
  // Any other pointer would pass for a boolean.
  Value(const void*) = delete;

  const Variant& data() const { return data_; }
  // As Python's str().
  std::string str() const;

  friend bool operator==(const Value& a, const Value& b) { return a.data_ == b.data_; }
  friend bool operator!=(const Value& a, const Value& b) { return a.data_ != b.data_; }

 private:
  Variant data_;
};

// Sizes and options by name. Keys that are left out take the spec's defaults.
using Problem = std::map<std::string, Value>;
// Each parameter's value and, in a spec with variants, "variant".
using Config = std::map<std::string, Value>;

// Memory of the app's. The library does not own it.
struct Bytes {
  const void* data = nullptr;
  size_t size = 0;
};

}  // namespace shortlist
