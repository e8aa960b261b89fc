#pragma once

// Typed forms of clGetDeviceInfo, for this folder.

#include <CL/cl.h>

#include <array>
#include <optional>

#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels {

// Nothing if the driver does not know the query. A shorter answer is followed by zeros.
template <typename T>
std::optional<T> ask(cl_device_id device, cl_device_info name) {
  T value{};
  if (clGetDeviceInfo(device, name, sizeof value, &value, nullptr) != CL_SUCCESS) return {};
  return value;
}

// A driver says 0 for a quantity that it does not know.
template <typename Asked, typename Field>
void copy_known(cl_device_id device, cl_device_info name, v1::Device& profile,
                void (v1::Device::*set)(Field)) {
  if (const Asked value = ask<Asked>(device, name).value_or(0); value > 0) (profile.*set)(value);
}

inline cl_platform_id platform_of(cl_device_id device) {
  using Platform = std::array<cl_platform_id, 1>;
  return ask<Platform>(device, CL_DEVICE_PLATFORM).value_or(Platform{})[0];
}

// For a driver that counts other parts than those which hold work-groups.
inline void correct_compute_units(uint32_t units, v1::Device& profile) {
  profile.set_reported_compute_units(profile.compute_units());
  profile.set_compute_units(units);
}

}  // namespace shortlist::kernels
