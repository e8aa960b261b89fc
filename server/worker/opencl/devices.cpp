#include "server/worker/opencl/devices.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>

namespace shortlist::worker {
namespace {

std::vector<cl::Platform> all_platforms() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  return platforms;
}

// One broken driver must not hide the others' devices, so this does not throw.
bool has_device(const cl::Platform& platform, cl_device_type type) {
  cl_uint count = 0;
  return clGetDeviceIDs(platform(), type, 0, nullptr, &count) == CL_SUCCESS && count > 0;
}

// Rusticl lists few kinds of device, or none, until it is told to.
bool may_hide_the_gpu(const std::vector<cl::Platform>& platforms) {
  const auto has_gpu = [](const cl::Platform& one) { return has_device(one, CL_DEVICE_TYPE_GPU); };
  return std::ranges::none_of(platforms, has_gpu) &&
         std::ranges::any_of(platforms, [](const cl::Platform& one) {
           return !has_device(one, CL_DEVICE_TYPE_ALL) &&
                  one.getInfo<CL_PLATFORM_NAME>() == "rusticl";
         });
}

}  // namespace

std::vector<cl::Device> all_devices() {
  std::vector<cl::Device> all;
  for (const cl::Platform& platform : all_platforms()) {
    if (!has_device(platform, CL_DEVICE_TYPE_ALL)) continue;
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
  if (may_hide_the_gpu(all_platforms())) {
    notes.emplace_back(
        "Mesa's Rusticl is installed, but lists no device. Set RUSTICL_ENABLE to your GPU's Mesa "
        "driver, such as radeonsi or iris, and restart any daemon");
  }
  return notes;
}

}  // namespace shortlist::worker
