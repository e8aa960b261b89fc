#include "kernels/base/records.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <chrono>

namespace shortlist::kernels {

Value from_proto(const v1::Value& value) {
  if (value.has_integer()) return value.integer();
  if (value.has_real()) return value.real();
  if (value.has_boolean()) return value.boolean();
  if (value.has_text()) return value.text();
  return {};
}

Settings from_proto(const SettingsProto& settings) {
  Settings result;
  for (const auto& [name, value] : settings) result.emplace(name, from_proto(value));
  return result;
}

v1::Value to_proto(const Value& value) {
  v1::Value result;
  switch (value.type()) {
    case Value::Type::kNone:
      break;
    case Value::Type::kBoolean:
      result.set_boolean(value.truth());
      break;
    case Value::Type::kInteger:
      result.set_integer(value.integer());
      break;
    case Value::Type::kReal:
      result.set_real(value.real());
      break;
    case Value::Type::kText:
    case Value::Type::kList:
      result.set_text(value.text());
  }
  return result;
}

SettingsProto to_proto(const Settings& settings) {
  SettingsProto result;
  for (const auto& [name, value] : settings) result[name] = to_proto(value);
  return result;
}

std::string status_name(v1::Trial::Status status) {
  return boost::to_lower_copy(v1::Trial::Status_Name(status));
}

std::optional<v1::Trial::Status> parse_status(std::string_view name) {
  v1::Trial::Status status{};
  if (!v1::Trial::Status_Parse(boost::to_upper_copy(std::string(name)), &status) ||
      status == v1::Trial::STATUS_UNSPECIFIED) {
    return std::nullopt;
  }
  return status;
}

int64_t unix_ms_now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

}  // namespace shortlist::kernels
