#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "kernels/base/value.h"
#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels {

using Json = nlohmann::ordered_json;

Json to_json(const Value& value);
Json to_json(const Settings& settings);
// These throw BadInput for JSON of another kind, or an integer past 64 bits.
Value value_from_json(const Json& json);
Settings settings_from_json(const Json& json);

// As a device file: numbers are numbers, and what is absent is left out.
Json to_json(const v1::Device& device);
// Throws BadInput for a missing name, an unknown key or a value of the wrong kind.
v1::Device device_from_json(const Json& json);
v1::Device load_device_file(const std::filesystem::path& file);

}  // namespace shortlist::kernels
