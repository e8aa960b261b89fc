#pragma once

// Between our values and the proto records.

#include <optional>
#include <string>
#include <string_view>

#include "kernels/base/value.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::kernels {

using SettingsProto = google::protobuf::Map<std::string, v1::Value>;

Value from_proto(const v1::Value& value);
Settings from_proto(const SettingsProto& settings);
// Throws BadInput for a list.
v1::Value to_proto(const Value& value);
SettingsProto to_proto(const Settings& settings);

inline bool is_ok(const v1::Trial& trial) { return trial.status() == v1::Trial::OK; }
// Whether a daemon of this store ran it on its group's device, with its outputs checked.
inline bool is_first_hand(const v1::Trial& trial) {
  return !trial.imported() &&
         (trial.source() == v1::Trial::TUNED || trial.source() == v1::Trial::COLLECTED);
}

// "ok", "compile_failed" and so on.
std::string status_name(v1::Trial::Status status);
std::optional<v1::Trial::Status> parse_status(std::string_view name);

// The time stamp that records carry.
int64_t unix_ms_now();

}  // namespace shortlist::kernels
