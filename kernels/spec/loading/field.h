#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/value.h"

namespace shortlist::kernels {

// A part of a TOML or JSON document, which knows where it was written. Whatever throws here throws
// BadInput with that place.
struct Field {
  enum class Kind { kAbsent, kValue, kList, kTable };

  static Field from_toml(const std::string& text, const std::string& file);
  static Field from_json(const std::string& text, const std::string& file);

  explicit operator bool() const { return kind != Kind::kAbsent; }
  bool is_text() const { return scalar.type() == Value::Type::kText; }
  [[noreturn]] void refuse(std::string_view message) const;

  // An absent field if there is no such key, or this is no table.
  const Field& operator[](std::string_view name) const;
  const Field& need(std::string_view name) const;
  // Refuses any other key, and names the nearest.
  void allow(const std::vector<std::string>& keys) const;

  // A table's entries, in the order in which they were written.
  const std::vector<Field>& entries() const;
  // A list's items. Anything else that is present is a list of one.
  std::vector<const Field*> items() const;

  Value value() const;
  const std::string& text() const;
  // False if it is absent.
  bool flag() const;
  // Text as it is, and anything else as Python writes it. Empty if it is absent.
  std::string expression() const;
  // The index of the word that it is, in any letter case.
  size_t one_of(const std::vector<std::string>& words) const;

  Kind kind = Kind::kAbsent;
  // A list's item has the list's key.
  std::string key;
  std::string place;
  Value scalar;
  std::vector<Field> children;
};

}  // namespace shortlist::kernels
