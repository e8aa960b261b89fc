#include "datasets/formats/json/json_node.h"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "datasets/formats/cell_values.h"

namespace shortlist::datasets {
namespace {

// Not the ordered kind, which takes quadratic time over a cache's keys.
using Json = nlohmann::json;
using kernels::BadInput;

constexpr int kMaxDepth = 64;

// From an opening quote to its closing one, or to the end.
size_t string_end(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return at;
}

struct Outline {
  // The text, with null for Python's non-finite numbers.
  std::string json;
  // Where "}}" would close a cache after its last whole entry, or 0.
  size_t cache_end = 0;
};

Outline outline(std::string_view text) {
  Outline found;
  size_t copied = 0;
  int depth = 0;
  bool in_cache = false;
  // An entry within an entry means a lost brace, and not an interrupted run.
  bool entries_nest = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      const size_t start = std::exchange(at, string_end(text, at));
      if (depth == 1) in_cache = text.substr(start).starts_with("\"cache\"");
      entries_nest |= in_cache && depth > 3 && text.substr(start).starts_with("\"time\"");
    } else if (letter == '{' || letter == '[' || letter == '}' || letter == ']') {
      depth += letter == '{' || letter == '[' ? 1 : -1;
      if (depth > kMaxDepth)
        throw BadInput(fmt::format("it nests deeper than {} levels", kMaxDepth));
      if (in_cache && depth == 2) found.cache_end = found.json.size() + at + 1 - copied;
    } else if (letter == 'N' || letter == 'I' || letter == '-') {
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        // A file may be cut off within the word.
        if (word.starts_with(text.substr(at))) text = text.substr(0, at);
        if (!text.substr(at).starts_with(word)) continue;
        found.json.append(text.substr(copied, at - copied)).append("null");
        copied = at + word.size();
        at = copied - 1;
      }
    }
  }
  found.json.append(text.substr(copied));
  if (entries_nest) found.cache_end = 0;
  return found;
}

[[noreturn]] void refuse(const Json::exception& error) {
  const std::string_view message = error.what();
  const std::string_view cause = message.substr(message.find("] ") + 2);
  throw BadInput(fmt::format("bad JSON: {}", cause.substr(0, cause.find("; last read"))));
}

}  // namespace

JsonDocument::JsonDocument(std::string text) {
  Outline found = outline(std::exchange(text, {}));
  try {
    try {
      json_ = std::make_shared<const Json>(Json::parse(found.json));
    } catch (const Json::parse_error& error) {
      if (found.cache_end == 0 || error.byte <= found.json.size()) throw;
      found.json.resize(found.cache_end);
      json_ = std::make_shared<const Json>(Json::parse(found.json + "}}"));
      was_cut_off_ = true;
    }
  } catch (const Json::exception& error) {
    refuse(error);
  }
}

JsonNode::operator bool() const { return !json_->is_null(); }
bool JsonNode::is_text() const { return json_->is_string(); }
bool JsonNode::is_number() const { return json_->is_number(); }
bool JsonNode::is_list() const { return json_->is_array(); }
bool JsonNode::has(const std::string& key) const { return json_->contains(key); }

JsonNode JsonNode::operator[](const std::string& key) const {
  static const Json kNull;
  require(json_->is_object() || json_->is_null(), "an object");
  const auto found = json_->find(key);
  return {found != json_->end() ? *found : kNull, path_.empty() ? key : path_ + "." + key};
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const {
  require(json_->is_object() || json_->is_null(), "an object");
  std::vector<std::pair<std::string, JsonNode>> found;
  found.reserve(json_->size());
  for (auto member = json_->begin(); member != json_->end(); ++member) {
    found.emplace_back(member.key(), JsonNode(*member, path_ + "[\"" + member.key() + "\"]"));
  }
  return found;
}

std::vector<JsonNode> JsonNode::items() const {
  require(json_->is_array() || json_->is_null(), "a list");
  std::vector<JsonNode> found;
  found.reserve(json_->size());
  for (const Json& item : *json_) {
    found.emplace_back(item, path_ + "[" + std::to_string(found.size()) + "]");
  }
  return found;
}

std::string JsonNode::text() const {
  require(is_text(), "a string");
  return json_->get<std::string>();
}

double JsonNode::number() const {
  if (json_->is_null()) return std::numeric_limits<double>::quiet_NaN();
  require(is_number(), "a number");
  return json_->get<double>();
}

uint64_t JsonNode::count() const {
  require(json_->is_number_unsigned(), "a whole number, 0 or more");
  return json_->get<uint64_t>();
}

kernels::Value JsonNode::value() const {
  require(!json_->is_null(), "a value");
  if (json_->is_boolean()) return json_->get<bool>();
  if (json_->is_number_float()) return json_->get<double>();
  if (!json_->is_number()) return is_text() ? text() : dump();
  require(!json_->is_number_unsigned() || std::in_range<int64_t>(count()), "a 64-bit integer");
  return json_->get<int64_t>();
}

std::string JsonNode::dump() const { return json_->dump(); }

void JsonNode::fail(const std::string& cause) const {
  throw BadInput(path_.empty() ? cause : path_ + ": " + cause);
}

void JsonNode::require(bool is_right_kind, const char* wanted) const {
  if (is_right_kind) return;
  fail(fmt::format("expected {}, but found {}", wanted, *this ? quote(dump()) : "nothing"));
}

}  // namespace shortlist::datasets
