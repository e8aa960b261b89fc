#pragma once

// The part of CUDA's driver API that Shortlist uses, loaded at run time.

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

// NOLINTBEGIN(readability-identifier-naming): these are the handles' names in NVIDIA's ABI.
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUmod_st;
struct CUstream_st;
// NOLINTEND(readability-identifier-naming)

namespace shortlist::kernels::cuda {

// A CUresult. Success is 0.
using Status = int;
using Address = unsigned long long;  // NOLINT(google-runtime-int): as CUdeviceptr is

inline constexpr Status kInvalidValue = 1;
inline constexpr Status kOutOfMemory = 2;
inline constexpr Status kNotFound = 500;

// A library of CUDA's is missing or does not start. The message says what to do about it.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A call to the driver failed.
class DriverError : public std::runtime_error {
 public:
  DriverError(Status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

// CUlaunchAttribute and CUlaunchConfig.
struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<unsigned, 16> value{};
};
struct LaunchConfig {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned shared_bytes = 0;
  CUstream_st* stream = nullptr;
  const LaunchAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

[[noreturn]] void throw_driver_error(Status status, const char* function);

// One function of the driver's. It is null if the driver is too old to have it.
template <typename... Parameters>
class Entry {
 public:
  Entry(void* (*find)(const char*), const char* name)
      : function_(reinterpret_cast<Status (*)(Parameters...)>(find(name))), name_(name) {}

  explicit operator bool() const { return function_ != nullptr; }
  Status attempt(Parameters... arguments) const noexcept {
    return function_ == nullptr ? kNotFound : function_(arguments...);
  }
  // Throws DriverError.
  void operator()(Parameters... arguments) const {
    if (const Status status = attempt(arguments...); status != 0) throw_driver_error(status, name_);
  }

 private:
  Status (*function_)(Parameters...);
  const char* name_;
};

struct Driver {
  void* (*find)(const char* name);

  Entry<unsigned> init{find, "cuInit"};
  Entry<int*> get_version{find, "cuDriverGetVersion"};
  Entry<Status, const char**> get_error_name{find, "cuGetErrorName"};

  Entry<int*> device_get_count{find, "cuDeviceGetCount"};
  Entry<int*, int> device_get{find, "cuDeviceGet"};
  Entry<char*, int, int> device_get_name{find, "cuDeviceGetName"};
  Entry<int*, int, int> device_get_attribute{find, "cuDeviceGetAttribute"};
  Entry<uint8_t*, int> device_get_uuid{find, "cuDeviceGetUuid_v2"};
  Entry<size_t*, int> device_total_memory{find, "cuDeviceTotalMem_v2"};

  Entry<CUctx_st**, int> primary_context_retain{find, "cuDevicePrimaryCtxRetain"};
  Entry<int> primary_context_release{find, "cuDevicePrimaryCtxRelease_v2"};
  Entry<CUctx_st*> context_set_current{find, "cuCtxSetCurrent"};
  Entry<CUctx_st**> context_get_current{find, "cuCtxGetCurrent"};
  Entry<CUctx_st*> context_push{find, "cuCtxPushCurrent_v2"};
  Entry<CUctx_st**> context_pop{find, "cuCtxPopCurrent_v2"};
  Entry<int*> context_get_device{find, "cuCtxGetDevice"};

  Entry<CUstream_st**, unsigned> stream_create{find, "cuStreamCreate"};
  Entry<CUstream_st*> stream_destroy{find, "cuStreamDestroy_v2"};
  Entry<CUstream_st*> stream_synchronize{find, "cuStreamSynchronize"};
  Entry<CUstream_st*, CUctx_st**> stream_get_context{find, "cuStreamGetCtx"};
  Entry<CUstream_st*, int*> stream_is_capturing{find, "cuStreamIsCapturing"};
  Entry<CUstream_st*, CUevent_st*, unsigned> stream_wait_event{find, "cuStreamWaitEvent"};
  Entry<int*> exchange_capture_mode{find, "cuThreadExchangeStreamCaptureMode"};

  Entry<CUevent_st**, unsigned> event_create{find, "cuEventCreate"};
  Entry<CUevent_st*> event_destroy{find, "cuEventDestroy_v2"};
  Entry<CUevent_st*, CUstream_st*> event_record{find, "cuEventRecord"};
  Entry<float*, CUevent_st*, CUevent_st*> event_elapsed_time{find, "cuEventElapsedTime"};

  Entry<CUmod_st**, const void*> module_load{find, "cuModuleLoadData"};
  Entry<CUmod_st*> module_unload{find, "cuModuleUnload"};
  Entry<CUfunc_st**, CUmod_st*, const char*> module_get_function{find, "cuModuleGetFunction"};
  Entry<Address*, size_t*, CUmod_st*, const char*> module_get_global{find, "cuModuleGetGlobal_v2"};
  Entry<CUfunc_st*, int, int> function_set_attribute{find, "cuFuncSetAttribute"};
  // Since CUDA 12.4.
  Entry<CUfunc_st*, size_t, size_t*, size_t*> function_get_parameter{find, "cuFuncGetParamInfo"};
  Entry<CUfunc_st*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
        CUstream_st*, void**, void**>
      launch{find, "cuLaunchKernel"};
  // Since CUDA 11.8.
  Entry<const LaunchConfig*, CUfunc_st*, void**, void**> launch_with{find, "cuLaunchKernelEx"};

  Entry<Address*, size_t> allocate{find, "cuMemAlloc_v2"};
  Entry<Address> free{find, "cuMemFree_v2"};
  Entry<void**, size_t> allocate_host{find, "cuMemAllocHost_v2"};
  Entry<void*> free_host{find, "cuMemFreeHost"};
  Entry<Address, const void*, size_t, CUstream_st*> copy_to_device{find, "cuMemcpyHtoDAsync_v2"};
  Entry<void*, Address, size_t, CUstream_st*> copy_to_host{find, "cuMemcpyDtoHAsync_v2"};
  Entry<Address, Address, size_t, CUstream_st*> copy{find, "cuMemcpyDtoDAsync_v2"};
  Entry<Address, uint8_t, size_t, CUstream_st*> fill_bytes{find, "cuMemsetD8Async"};
};

// The initialised driver, from libcuda.so.1. Throws Unavailable.
const Driver& driver();

// The file that it was loaded from, with links resolved.
std::string driver_file();

}  // namespace shortlist::kernels::cuda
