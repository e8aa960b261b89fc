#include "kernels/spec/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "kernels/base/error.h"
#include "kernels/base/files.h"
#include "kernels/spec/device_fields.h"
#include "kernels/spec/json_file.h"

namespace shortlist::kernels {
namespace {

Value nested_value(const Json& json, int depth) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_number_float()) return json.get<double>();
  if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX) {
    throw BadInput(fmt::format("{} does not fit in 64 bits", json.get<uint64_t>()));
  }
  if (json.is_number()) return json.get<int64_t>();
  if (!json.is_array() || depth > 8) throw BadInput("expected a number, string, boolean or list");
  Value::List items;
  for (const Json& item : json) items.push_back(nested_value(item, depth + 1));
  return Value(std::move(items));
}

void expect_object(const Json& json) {
  if (!json.is_object()) {
    throw BadInput(fmt::format("expected a JSON object, but found {}", json.type_name()));
  }
}

void expect_name(const v1::Device& device) {
  if (device.name().empty()) throw BadInput("a device needs a \"name\"");
}

}  // namespace

Json to_json(const Value& value) {
  switch (value.type()) {
    case Value::Type::kNone:
      return nullptr;
    case Value::Type::kBoolean:
      return value.truth();
    case Value::Type::kInteger:
      return value.integer();
    case Value::Type::kReal:
      return value.real();
    case Value::Type::kText:
      return value.text();
    case Value::Type::kList:
      break;
  }
  Json items = Json::array();
  for (const Value& item : value.list()) items.push_back(to_json(item));
  return items;
}

Json to_json(const Settings& settings) {
  Json json = Json::object();
  for (const auto& [name, value] : settings) json[name] = to_json(value);
  return json;
}

Value value_from_json(const Json& json) { return nested_value(json, 0); }

Settings settings_from_json(const Json& json) {
  expect_object(json);
  Settings settings;
  for (const auto& item : json.items()) settings[item.key()] = value_from_json(item.value());
  return settings;
}

Json to_json(const v1::Device& device) {
  Json json = Json::object();
  for (const std::string& name : device_field_names()) {
    const Value value = device_field(device, name);
    if (!value.is_none()) json[name] = to_json(value);
  }
  return json;
}

v1::Device device_from_json(const Json& json) {
  v1::Device device;
  for (const auto& [name, value] : settings_from_json(json)) set_device_field(device, name, value);
  expect_name(device);
  return device;
}

v1::Device load_device_file(const std::filesystem::path& file) {
  const JsonFile source(read_text_file(file), file.string());
  v1::Device device;
  std::string place = file.string();
  try {
    expect_object(source.root());
    for (const auto& item : source.root().items()) {
      place = source.place(item.value());
      set_device_field(device, item.key(), value_from_json(item.value()));
    }
    place = file.string();
    expect_name(device);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: {}", place, error.what()));
  }
  return device;
}

JsonFile::JsonFile(const std::string& text, std::string name) : name_(std::move(name)) {
  // The parser tells no positions, but it reads a stream no further than it has to.
  std::istringstream stream(text);
  std::vector<int> key_lines;
  std::vector<std::set<std::string>> keys;
  int line = 1;
  auto counted = text.begin();
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    const auto reached = text.end() - std::max<std::streamsize>(stream.rdbuf()->in_avail(), 0);
    line += static_cast<int>(std::count(counted, reached, '\n'));
    counted = reached;
    const auto refuse = [&](const std::string& why) {
      throw BadInput(fmt::format("{}:{}: {}", name_, line, why));
    };
    if (depth > kMaxDepth) refuse(fmt::format("it is nested more than {} deep", kMaxDepth));
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event != Json::parse_event_t::key) return true;
    const auto& key = parsed.get_ref<const std::string&>();
    if (!keys.back().insert(key).second) refuse(fmt::format("'{:.80}' is given twice", key));
    if (keys.back().size() > kMaxKeys || key_lines.size() > kMaxKeys * kMaxDepth) {
      refuse("it has too many keys");
    }
    key_lines.push_back(line);
    return true;
  };
  try {
    root_ = std::make_shared<const Json>(Json::parse(stream, watch, true, true));
  } catch (const Json::exception& error) {
    const std::string_view why = error.what();
    // What follows "last read" may be bytes that are not text.
    const std::string_view plain = why.substr(0, why.find("; last read"));
    throw BadInput(
        fmt::format("{} is not valid JSON: {}", name_, plain.substr(plain.find(' ') + 1)));
  }
  auto next = key_lines.begin();
  const auto locate = [&](const auto& self, const Json& json, int at) -> void {
    lines_[&json] = at;
    if (!json.is_structured()) return;
    for (const Json& part : json) self(self, part, json.is_object() ? *next++ : at);
  };
  locate(locate, *root_, 1);
}

std::string JsonFile::place(const Json& json) const {
  return fmt::format("{}:{}", name_, lines_.at(&json));
}

}  // namespace shortlist::kernels
