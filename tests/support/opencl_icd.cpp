// An OpenCL driver for tests. It is PoCL, but answers and misbehaves as files say, which are in the
// folder that OCL_IMITATION names.
//
// DEVICE/QUERY holds the bytes with which the device of that index answers the query of that
// number, as in "0/0x102b", and platform/QUERY those of the platform. An empty file is a query that
// the driver does not know. tests/e2e/cards.py writes them. These are on while their files exist:
//   exclusive   only one process at a time can make a context
//   no_cache    every build fails, as PoCL's do when it cannot write its cache
//   freeze      the next launch stops its process, and removes the file
//   lose        the next launch loses its process's context for good, and removes the file
//   released    every context is refused, as Intel's CPU runtime does with a released one
//   busy        two runs in three seem to take far longer
//   instant     the device's timer says that every command takes no time
//   one_card    only the first device can have a context
//   launches    each launch adds a line to this file, with the process and the kernel's name
// It makes the file "endless" when a kernel of that name is launched.

#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <numeric>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace {

cl_icd_dispatch pocl;
cl_platform_id platform;

std::string path_of(const std::string& name) {
  const char* folder = std::getenv("OCL_IMITATION");
  return std::string(folder != nullptr ? folder : "/nonexistent") + "/" + name;
}

bool is_on(const char* fault) { return access(path_of(fault).c_str(), F_OK) == 0; }

// Nothing if there is no file for the query.
std::optional<cl_int> answer(const std::string& folder, cl_uint query, size_t size, void* value,
                             size_t* needed) {
  std::ostringstream name;
  name << folder << "/0x" << std::hex << query;
  std::ifstream file(path_of(name.str()), std::ios::binary);
  if (!file) return {};
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.empty() || (value != nullptr && size < bytes.size())) return CL_INVALID_VALUE;
  if (value != nullptr) bytes.copy(static_cast<char*>(value), bytes.size());
  if (needed != nullptr) *needed = bytes.size();
  return CL_SUCCESS;
}

cl_int get_platform_info(cl_platform_id asked, cl_platform_info query, size_t size, void* value,
                         size_t* needed) {
  if (const auto status = answer("platform", query, size, value, needed)) return *status;
  return pocl.clGetPlatformInfo(asked, query, size, value, needed);
}

cl_int get_device_info(cl_device_id device, cl_device_info query, size_t size, void* value,
                       size_t* needed) {
  cl_uint count = 0;
  pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  std::vector<cl_device_id> all(count);
  pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, all.data(), nullptr);
  const std::string index = std::to_string(std::ranges::find(all, device) - all.begin());
  if (const auto status = answer(index, query, size, value, needed)) return *status;
  return pocl.clGetDeviceInfo(device, query, size, value, needed);
}

cl_context create_context(const cl_context_properties* properties, cl_uint count,
                          const cl_device_id* devices,
                          void(CL_CALLBACK* notify)(const char*, const void*, size_t, void*),
                          void* data, cl_int* status) {
  cl_device_id first = nullptr;
  pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &first, nullptr);
  if (is_on("one_card") && *devices != first) {
    *status = CL_OUT_OF_RESOURCES;
    return nullptr;
  }
  // The lock ends with the process.
  if (is_on("exclusive") &&
      flock(open(path_of("exclusive").c_str(), O_RDONLY | O_CLOEXEC), LOCK_EX | LOCK_NB) != 0) {
    *status = CL_DEVICE_NOT_AVAILABLE;
    return nullptr;
  }
  return pocl.clCreateContext(properties, count, devices, notify, data, status);
}

cl_int retain_context(cl_context context) {
  return is_on("released") ? CL_INVALID_CONTEXT : pocl.clRetainContext(context);
}

cl_int build_program(cl_program program, cl_uint count, const cl_device_id* devices,
                     const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                     void* data) {
  if (is_on("no_cache")) return CL_BUILD_PROGRAM_FAILURE;
  std::string given = options == nullptr ? "" : options;
  // PoCL refuses this option, as does every driver but NVIDIA's.
  if (count > 0 &&
      get_device_info(*devices, CL_DEVICE_WARP_SIZE_NV, 0, nullptr, nullptr) == CL_SUCCESS) {
    given = given.substr(0, given.find("-cl-nv-verbose"));
  }
  return pocl.clBuildProgram(program, count, devices, given.c_str(), notify, data);
}

// As on AMD's driver, the device's limit does not bind a kernel that declares its work-group.
bool is_too_large(cl_command_queue queue, cl_kernel kernel, size_t work_items) {
  std::array<cl_device_id, 1> device{};
  pocl.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device,
                             static_cast<void*>(device.data()), nullptr);
  std::array<size_t, 3> declared{};
  pocl.clGetKernelWorkGroupInfo(kernel, device[0], CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                sizeof declared, declared.data(), nullptr);
  size_t most = 0;
  get_device_info(device[0], CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof most, &most, nullptr);
  if (declared[0] > 0) {
    get_device_info(device[0], CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD, sizeof most, &most, nullptr);
  }
  return work_items > most;
}

cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                      const size_t* offset, const size_t* global, const size_t* local,
                      cl_uint count, const cl_event* wait_for, cl_event* event) {
  if (unlink(path_of("freeze").c_str()) == 0) kill(getpid(), SIGSTOP);
  static bool is_lost = false;
  is_lost = is_lost || unlink(path_of("lose").c_str()) == 0;
  if (is_lost) return CL_INVALID_CONTEXT;
  if (local != nullptr &&
      is_too_large(queue, kernel,
                   std::reduce(local, local + dimensions, size_t{1}, std::multiplies()))) {
    return CL_INVALID_WORK_GROUP_SIZE;
  }
  std::array<char, 256> name{};
  pocl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  if (std::string(name.data()) == "endless") close(creat(path_of("endless").c_str(), 0600));
  if (is_on("launches")) {
    std::ofstream(path_of("launches"), std::ios::app) << getpid() << ' ' << name.data() << '\n';
  }
  return pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                     wait_for, event);
}

cl_int get_profiling_info(cl_event event, cl_profiling_info query, size_t size, void* value,
                          size_t* needed) {
  static int runs = 0;
  if (query == CL_PROFILING_COMMAND_END && is_on("instant")) query = CL_PROFILING_COMMAND_START;
  const cl_int status = pocl.clGetEventProfilingInfo(event, query, size, value, needed);
  if (query == CL_PROFILING_COMMAND_END && is_on("busy") && ++runs % 3 != 0) {
    *static_cast<cl_ulong*>(value) += 20'000'000;
  }
  return status;
}

using Finder = void* (*)(const char*);

// Each of a driver's objects starts with a pointer to the one table through which the loader calls
// it. So with some entries of PoCL's table replaced, its objects need no wrappers.
Finder wrap_pocl() {
  void* library = dlopen("libpocl.so.2", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) std::abort();
  const auto find = reinterpret_cast<Finder>(dlsym(library, "clGetExtensionFunctionAddress"));
  reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(find("clIcdGetPlatformIDsKHR"))(1, &platform,
                                                                              nullptr);
  cl_icd_dispatch& table = **reinterpret_cast<cl_icd_dispatch**>(platform);
  pocl = table;
  table.clGetPlatformInfo = get_platform_info;
  table.clGetDeviceInfo = get_device_info;
  table.clCreateContext = create_context;
  table.clRetainContext = retain_context;
  table.clBuildProgram = build_program;
  table.clEnqueueNDRangeKernel = enqueue_kernel;
  table.clGetEventProfilingInfo = get_profiling_info;
  return find;
}

}  // namespace

// The loader finds all else through this.
void* clGetExtensionFunctionAddress(const char* func_name) {
  static const Finder find = wrap_pocl();
  return find(func_name);
}
