// Preloaded into the daemon and its workers, it makes the driver and the disk misbehave while
// files exist in the folder that FAULT_FOLDER names:
//   new_driver  the driver has another version
//   cards       each device says that it is an accelerator, and so has cores of its own
//   on_bus      each device says that it is on PCI bus 7
//   nvidia      each device says that it is NVIDIA's, and builds take NVIDIA's option
//   exclusive   only one process at a time can make a context
//   no_cache    every build fails, as PoCL's do when it cannot write its cache
//   freeze      the next launch stops its process, and removes the file
//   lose        the next launch loses its process's context for good, and removes the file
//   busy        two runs in three seem to take far longer
//   instant     the device's timer says that every command takes no time
//   full        SQLite's writes find no space
// It makes the file "endless" when a kernel of that name is launched.

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

std::string path_of(const char* name) {
  const char* folder = std::getenv("FAULT_FOLDER");
  return std::string(folder != nullptr ? folder : "/nonexistent") + "/" + name;
}

bool is_on(const char* fault) { return access(path_of(fault).c_str(), F_OK) == 0; }

}  // namespace

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* needed) {
  if (name == CL_DEVICE_PCI_BUS_INFO_KHR && is_on("on_bus")) {
    *static_cast<cl_device_pci_bus_info_khr*>(value) = {.pci_bus = 7};
    if (needed != nullptr) *needed = sizeof(cl_device_pci_bus_info_khr);
    return CL_SUCCESS;
  }
  if (is_on("nvidia")) {
    constexpr std::string_view kExtensions = "cl_nv_device_attribute_query";
    const auto answer = [&](const void* bytes, size_t count) {
      if (value != nullptr) std::memcpy(value, bytes, std::min(count, size));
      if (needed != nullptr) *needed = count;
      return CL_SUCCESS;
    };
    const cl_uint nine = 9;
    if (name == CL_DEVICE_EXTENSIONS) return answer(kExtensions.begin(), kExtensions.size() + 1);
    if (name == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV ||
        name == CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV) {
      return answer(&nine, sizeof nine);
    }
  }
  const cl_int status = REAL(clGetDeviceInfo)(device, name, size, value, needed);
  if (name == CL_DRIVER_VERSION && value != nullptr && is_on("new_driver")) {
    *static_cast<char*>(value) = 'N';
  }
  if (name == CL_DEVICE_TYPE && value != nullptr && is_on("cards")) {
    *static_cast<cl_device_type*>(value) = CL_DEVICE_TYPE_ACCELERATOR;
  }
  return status;
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void(CL_CALLBACK* notify)(const char*, const void*, size_t, void*),
                           void* data, cl_int* status) {
  // The lock ends with the process.
  if (is_on("exclusive") &&
      flock(open(path_of("exclusive").c_str(), O_RDONLY | O_CLOEXEC), LOCK_EX | LOCK_NB) != 0) {
    *status = CL_DEVICE_NOT_AVAILABLE;
    return nullptr;
  }
  return REAL(clCreateContext)(properties, count, devices, notify, data, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                      void* data) {
  if (is_on("no_cache")) return CL_BUILD_PROGRAM_FAILURE;
  const std::string given = options == nullptr ? "" : options;
  return REAL(clBuildProgram)(program, count, devices,
                              given.substr(0, given.find("-cl-nv-verbose")).c_str(), notify, data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint count, const cl_event* wait_for, cl_event* event) {
  if (unlink(path_of("freeze").c_str()) == 0) kill(getpid(), SIGSTOP);
  static bool is_lost = false;
  is_lost = is_lost || unlink(path_of("lose").c_str()) == 0;
  if (is_lost) return CL_INVALID_CONTEXT;
  std::array<char, 256> name{};
  REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  if (std::string(name.data()) == "endless") close(creat(path_of("endless").c_str(), 0600));
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, count,
                                      wait_for, event);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size, void* value,
                               size_t* needed) {
  static int runs = 0;
  if (name == CL_PROFILING_COMMAND_END && is_on("instant")) name = CL_PROFILING_COMMAND_START;
  const cl_int status = REAL(clGetEventProfilingInfo)(event, name, size, value, needed);
  if (name == CL_PROFILING_COMMAND_END && is_on("busy") && ++runs % 3 != 0) {
    *static_cast<cl_ulong*>(value) += 20'000'000;
  }
  return status;
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off64_t offset) {
  if (!is_on("full")) return REAL(pwrite64)(file, bytes, size, offset);
  errno = ENOSPC;
  return -1;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
