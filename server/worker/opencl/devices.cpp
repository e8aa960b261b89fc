#include "server/worker/opencl/devices.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

namespace shortlist::worker {

std::vector<cl::Device> all_devices() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> all;
  for (const cl::Platform& platform : platforms) {
    // One broken driver must not hide the others' devices.
    if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    all.insert(all.end(), devices.begin(), devices.end());
  }
  return all;
}

std::vector<std::string> driver_notes(const std::vector<cl::Device>& devices) {
  struct Driver {
    cl_uint vendor_id;
    const char* vendor;
    const char* library;
  };
  std::vector<std::string> notes;
  for (const Driver& driver : {Driver{0x10de, "nvidia", "libnvidia-opencl.so.1"},
                               Driver{0x1002, "amd", "libamdocl64.so"}}) {
    const bool listed = std::ranges::any_of(devices, [&](const cl::Device& device) {
      return device.getInfo<CL_DEVICE_VENDOR_ID>() == driver.vendor_id;
    });
    if (listed || dlopen(driver.library, RTLD_LAZY | RTLD_LOCAL) == nullptr) continue;
    notes.push_back(fmt::format(
        "{0} is installed, but none of its GPUs is listed. To register it, run `echo {0} | sudo "
        "tee /etc/OpenCL/vendors/{1}.icd`, or put that file in a folder that OCL_ICD_VENDORS "
        "names, and restart any daemon",
        driver.library, driver.vendor));
  }
  return notes;
}

}  // namespace shortlist::worker
