#pragma once

#include <stdexcept>

#include "server/worker/opencl/devices.h"

namespace shortlist::testing {

inline cl::Device cpu_device() {
  for (const cl::Device& device : worker::all_devices()) {
    if ((device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0) return device;
  }
  throw std::runtime_error("there is no CPU device");
}

}  // namespace shortlist::testing
