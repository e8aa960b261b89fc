#include "datasets/formats/json/json_node.h"

#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "datasets/formats/cell_values.h"

namespace shortlist::datasets {

using Json = nlohmann::json;
using kernels::BadInput;

JsonNode JsonNode::absent(std::string path) {
  static const Json kNull;
  return {kNull, std::move(path)};
}

JsonNode::operator bool() const { return !json_->is_null(); }
bool JsonNode::is_text() const { return json_->is_string(); }
bool JsonNode::is_number() const { return json_->is_number(); }
bool JsonNode::is_list() const { return json_->is_array(); }
bool JsonNode::is_object() const { return json_->is_object(); }
bool JsonNode::has(const std::string& key) const { return json_->contains(key); }

JsonNode JsonNode::operator[](const std::string& key) const {
  require(json_->is_object() || json_->is_null(), "an object");
  const auto found = json_->find(key);
  std::string path = path_.empty() ? key : path_ + "." + key;
  return found != json_->end() ? JsonNode(*found, std::move(path)) : absent(std::move(path));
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
