#pragma once

// A device's fields by name, for expressions and device files.

#include <string>
#include <vector>

#include "kernels/base/value.h"
#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels {

std::vector<std::string> device_field_names();

// None if the field is absent. These throw BadInput for an unknown field or an unfit value.
Value device_field(const v1::Device& device, const std::string& name);
void set_device_field(v1::Device& device, const std::string& name, const Value& value);

}  // namespace shortlist::kernels
