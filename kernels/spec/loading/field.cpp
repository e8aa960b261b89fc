#include "kernels/spec/loading/field.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <nlohmann/json.hpp>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/spec/json_file.h"

namespace shortlist::kernels {
namespace {

using Kind = Field::Kind;

constexpr int kMaxDepth = 32;
constexpr size_t kMaxTomlBytes = 1 << 20;
constexpr int64_t kMaxKeyParts = 1000;

Field convert(const toml::node& node, std::string_view key, const std::string& file, int depth) {
  Field field{Kind::kValue, std::string(key),
              depth == 0 ? file : fmt::format("{}:{}", file, node.source().begin.line)};
  if (depth > kMaxDepth) field.refuse("is nested too deeply");
  if (const toml::table* table = node.as_table()) {
    field.kind = Kind::kTable;
    std::vector<std::pair<const toml::key*, const toml::node*>> entries;
    for (const auto& [name, child] : *table) entries.emplace_back(&name, &child);
    std::ranges::sort(entries, {}, [](const auto& entry) {
      return std::pair(entry.first->source().begin.line, entry.first->source().begin.column);
    });
    for (const auto& [name, child] : entries) {
      field.children.push_back(convert(*child, name->str(), file, depth + 1));
    }
  } else if (const toml::array* array = node.as_array()) {
    field.kind = Kind::kList;
    for (const toml::node& item : *array) {
      field.children.push_back(convert(item, key, file, depth + 1));
    }
  } else if (node.is_string()) {
    field.scalar = node.as_string()->get();
  } else if (node.is_integer()) {
    field.scalar = node.as_integer()->get();
  } else if (node.is_floating_point()) {
    field.scalar = node.as_floating_point()->get();
  } else if (node.is_boolean()) {
    field.scalar = node.as_boolean()->get();
  } else {
    field.refuse("cannot be a date or a time");
  }
  return field;
}

Field convert(const Json& json, const std::string& key, const JsonFile& file) {
  Field field{Kind::kAbsent, key, file.place(json)};
  if (json.is_structured()) {
    field.kind = json.is_object() ? Kind::kTable : Kind::kList;
    for (const auto& item : json.items()) {
      field.children.push_back(convert(item.value(), json.is_object() ? item.key() : key, file));
    }
  } else if (!json.is_null()) {
    field.kind = Kind::kValue;
    try {
      field.scalar = value_from_json(json);
    } catch (const BadInput& error) {
      field.refuse(fmt::format("is wrong: {}", error.what()));
    }
  }
  return field;
}

// The parser recurses once for each part of a dotted key, with no limit of its own.
void check_size(const std::string& text, const std::string& file) {
  if (text.size() > kMaxTomlBytes) {
    throw BadInput(fmt::format("{} is over {} MiB", file, kMaxTomlBytes >> 20));
  }
  int64_t dots = 0;
  for (const char letter : text) {
    dots = letter == '\n' || letter == ',' ? 0 : dots + static_cast<int>(letter == '.');
    if (dots > kMaxKeyParts) throw BadInput(file + " is nested too deeply");
  }
}

}  // namespace

Field Field::from_toml(const std::string& text, const std::string& file) {
  check_size(text, file);
  try {
    return convert(toml::parse(text), "the spec", file, 0);
  } catch (const toml::parse_error& error) {
    throw BadInput(fmt::format("{}:{}: {}", file, error.source().begin.line, error.description()));
  }
}

Field Field::from_json(const std::string& text, const std::string& file) {
  const JsonFile json(text, file);
  return convert(json.root(), "the spec", json);
}

void Field::refuse(std::string_view message) const {
  const char* quote = key == "the spec" ? "" : "'";
  throw BadInput(fmt::format("{0}: {1}{2:.80}{1} {3}", place, quote, key, message));
}

const Field& Field::operator[](std::string_view name) const {
  static const Field kAbsent;
  const auto found = std::ranges::find(children, name, &Field::key);
  return kind == Kind::kTable && found != children.end() ? *found : kAbsent;
}

const Field& Field::need(std::string_view name) const {
  if (const Field& found = (*this)[name]) return found;
  for (const Field& entry : entries()) {
    const std::string advice = suggest_spelling(entry.key, {std::string(name)});
    // 'local' is near 'global', but no slip for it.
    const bool is_slip = advice.ends_with('?') && boost::istarts_with(entry.key, name.substr(0, 1));
    if (entry && is_slip) entry.refuse("is not a known key; " + advice);
  }
  refuse(fmt::format("needs the key '{}'", name));
}

void Field::allow(const std::vector<std::string>& keys) const {
  for (const Field& entry : entries()) {
    if (std::ranges::count(keys, entry.key) != 0) continue;
    entry.refuse(fmt::format("is not a key of {:.80}; {}", key, suggest_spelling(entry.key, keys)));
  }
}

const std::vector<Field>& Field::entries() const {
  if (kind == Kind::kValue || kind == Kind::kList) refuse("must be a table of keys and values");
  return children;
}

std::vector<const Field*> Field::items() const {
  if (kind == Kind::kValue || kind == Kind::kTable) return {this};
  std::vector<const Field*> all;
  all.reserve(children.size());
  for (const Field& child : children) all.push_back(&child);
  return all;
}

Value Field::value() const {
  if (kind == Kind::kTable) refuse("must be a value, not a table");
  if (kind != Kind::kList) return scalar;
  Value::List list;
  for (const Field& child : children) list.push_back(child.value());
  return Value(std::move(list));
}

const std::string& Field::text() const {
  if (!is_text()) refuse("must be text, in quotes");
  return scalar.text();
}

bool Field::flag() const {
  if (*this && scalar.type() != Value::Type::kBoolean) refuse("must be true or false");
  return scalar.truth();
}

std::string Field::expression() const {
  if (!*this) return "";
  if (kind == Kind::kList) {
    std::string list;
    for (const Field& child : children) list += (list.empty() ? "" : ", ") + child.expression();
    return "[" + list + "]";
  }
  if (scalar.type() == Value::Type::kReal && !std::isfinite(scalar.real())) {
    return fmt::format("float('{}')", scalar.real());
  }
  if (is_text() && scalar.text().empty()) refuse("is empty");
  return value().str();
}

size_t Field::one_of(const std::vector<std::string>& words) const {
  const auto found =
      std::ranges::find_if(words, [&](const auto& word) { return boost::iequals(word, text()); });
  if (found == words.end()) {
    refuse(fmt::format("cannot be '{:.80}'; {}", text(), suggest_spelling(text(), words)));
  }
  return found - words.begin();
}

}  // namespace shortlist::kernels
