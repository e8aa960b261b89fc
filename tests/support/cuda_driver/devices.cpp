// The entry points for starting, errors, devices and contexts.

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

#include "tests/support/cuda_driver/memory.h"
#include "tests/support/cuda_driver/state.h"

namespace stand_in {
namespace {

std::mutex driver_lock;
auto& primary_contexts = *new std::vector<Context*>;

// Of a fixed size, so that it outlasts the destructors that run as a thread ends.
thread_local std::array<Context*, 64> context_stack;
thread_local size_t context_depth = 0;

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : static_cast<int>(std::strtol(text, nullptr, 0));
}

Context& primary_context(int device) {
  require(device >= 0 && device < std::ssize(primary_contexts), kInvalidDevice);
  return *primary_contexts[device];
}

Context* top_context() { return context_depth == 0 ? nullptr : context_stack[context_depth - 1]; }

void push(Context* context) {
  context_stack.at(context_depth) = &Context::of(context, kInvalidContext);
  ++context_depth;
}

// By CUdevice_attribute.
std::map<int, int> attributes(int device) {
  return {{1, kMaxBlockThreads},
          {2, kMaxBlockThreads},
          {3, kMaxBlockThreads},
          {4, kMaxBlockDepth},
          {5, INT_MAX},
          {6, kMaxGridHeight},
          {7, kMaxGridHeight},
          {8, kSharedBytesWithoutConsent},
          {9, 64 << 10},    // constant memory
          {10, 32},         // warp size
          {12, 64 << 10},   // registers of a block
          {13, 1'000'000},  // kHz: an instruction takes a nanosecond
          {16, kMultiprocessors},
          {20, setting("CUDA_STAND_IN_COMPUTE_MODE", 0)},
          {33, setting("CUDA_STAND_IN_PCI_BUS", 0xe0) + device},
          {34, 0},          // PCI device
          {38, 256 << 10},  // L2 cache
          {39, kThreadsPerMultiprocessor},
          {50, 0},  // PCI domain
          // No NVRTC knows compute capability 9.1, so the driver is handed PTX.
          {75, 9},
          {76, 1},
          {81, kSharedBytesPerMultiprocessor},
          {82, 64 << 10},  // registers of a multiprocessor
          {95, 1},         // cooperative launches
          {97, kSharedBytesWithConsent},
          {106, kBlocksPerMultiprocessor},
          {120, 1}};  // clusters
}

constexpr std::pair<Status, const char*> kErrorNames[] = {
    {kSuccess, "CUDA_SUCCESS"},
    {kInvalidValue, "CUDA_ERROR_INVALID_VALUE"},
    {kOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"},
    {kNotInitialized, "CUDA_ERROR_NOT_INITIALIZED"},
    {kNoDevice, "CUDA_ERROR_NO_DEVICE"},
    {kInvalidDevice, "CUDA_ERROR_INVALID_DEVICE"},
    {kInvalidContext, "CUDA_ERROR_INVALID_CONTEXT"},
    {kNoBinaryForGpu, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
    {kInvalidPtx, "CUDA_ERROR_INVALID_PTX"},
    {kInvalidHandle, "CUDA_ERROR_INVALID_HANDLE"},
    {kIllegalState, "CUDA_ERROR_ILLEGAL_STATE"},
    {kNotFound, "CUDA_ERROR_NOT_FOUND"},
    {kIllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS"},
    {kAssert, "CUDA_ERROR_ASSERT"},
    {kMisalignedAddress, "CUDA_ERROR_MISALIGNED_ADDRESS"},
    {kLaunchFailed, "CUDA_ERROR_LAUNCH_FAILED"},
    {kCooperativeLaunchTooLarge, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"},
    {kDriverMismatch, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
    {kCaptureUnsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"},
    {kCaptureInvalidated, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"},
    {kCaptureImplicit, "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"},
    {kCapturedEvent, "CUDA_ERROR_CAPTURED_EVENT"},
    {kInvalidClusterSize, "CUDA_ERROR_INVALID_CLUSTER_SIZE"},
};

}  // namespace

int answer(const Work& body) {
  const std::scoped_lock held(driver_lock);
  if (primary_contexts.empty()) return kNotInitialized;
  try {
    body();
    return kSuccess;
  } catch (const std::exception& error) {
    if (*error.what() != '\0') std::fprintf(stderr, "stand-in CUDA driver: %s\n", error.what());
    const auto* failure = dynamic_cast<const Failure*>(&error);
    return failure == nullptr ? kInvalidValue : failure->status;
  }
}

Context& current_context() {
  Context& context = Context::of(top_context(), kInvalidContext);
  require(context.references > 0, kInvalidContext);
  require(context.fault == kSuccess, context.fault);
  return context;
}

CUDA_API cuInit(unsigned flags) {
  const std::scoped_lock held(driver_lock);
  if (flags != 0) return kInvalidValue;
  if (const int error = setting("CUDA_STAND_IN_INIT_ERROR", 0); error != 0) return error;
  while (std::ssize(primary_contexts) < setting("CUDA_STAND_IN_DEVICES", 1)) {
    primary_contexts.push_back(new Context{.device = static_cast<int>(primary_contexts.size())});
  }
  return primary_contexts.empty() ? kNoDevice : kSuccess;
}

CUDA_API cuDriverGetVersion(int* version) {
  *version = setting("CUDA_STAND_IN_VERSION", 13000);
  return kSuccess;
}

CUDA_API cuGetErrorName(int status, const char** name) {
  *name = nullptr;
  for (const auto& [known, text] : kErrorNames) {
    if (known == status) *name = text;
  }
  return *name == nullptr ? kInvalidValue : kSuccess;
}

CUDA_API cuGetErrorString(int status, const char** text) { return cuGetErrorName(status, text); }

CUDA_API cuDeviceGetCount(int* count) {
  return answer([&] { *count = static_cast<int>(primary_contexts.size()); });
}

CUDA_API cuDeviceGet(int* device, int ordinal) {
  return answer([&] { *device = primary_context(ordinal).device; });
}

CUDA_API cuDeviceGetName(char* name, int size, int device) {
  return answer([&] {
    primary_context(device);
    std::snprintf(name, size, "Stand-in GPU");
  });
}

CUDA_API cuDeviceGetAttribute(int* value, int attribute, int device) {
  return answer([&] {
    const std::map<int, int> all = attributes(primary_context(device).device);
    if (!all.contains(attribute)) {
      throw Failure(kInvalidValue, "unknown device attribute " + std::to_string(attribute));
    }
    *value = all.at(attribute);
  });
}

CUDA_API cuDeviceGetUuid_v2(uint8_t* uuid, int device) {
  return answer([&] {
    std::fill_n(uuid, 15, setting("CUDA_STAND_IN_UUID_BYTE", 0x5a));
    uuid[15] = primary_context(device).device;
  });
}

CUDA_API cuDeviceTotalMem_v2(size_t* bytes, int device) {
  return answer([&] {
    primary_context(device);
    *bytes = kDeviceBytes;
  });
}

CUDA_API cuDevicePrimaryCtxRetain(Context** context, int device) {
  return answer([&] {
    *context = &primary_context(device);
    ++(*context)->references;
  });
}

CUDA_API cuDevicePrimaryCtxRelease_v2(int device) {
  return answer([&] {
    require(primary_context(device).references > 0, kInvalidContext);
    --primary_context(device).references;
  });
}

CUDA_API cuCtxCreate_v2(Context** context, unsigned /*flags*/, int device) {
  return answer([&] {
    push(*context = new Context{.device = primary_context(device).device, .references = 1});
  });
}

CUDA_API cuCtxDestroy_v2(Context* context) {
  return answer([&] {
    Context::of(context, kInvalidContext).references = 0;
    if (top_context() == context) --context_depth;
  });
}

CUDA_API cuCtxSetCurrent(Context* context) {
  return answer([&] {
    if (context_depth > 0) --context_depth;
    if (context != nullptr) push(context);
  });
}

CUDA_API cuCtxGetCurrent(Context** context) {
  return answer([&] { *context = top_context(); });
}

CUDA_API cuCtxPushCurrent_v2(Context* context) {
  return answer([&] { push(context); });
}

CUDA_API cuCtxPopCurrent_v2(Context** context) {
  return answer([&] {
    require(context_depth > 0, kInvalidContext);
    if (context != nullptr) *context = top_context();
    --context_depth;
  });
}

CUDA_API cuCtxGetDevice(int* device) {
  return answer([&] { *device = Context::of(top_context(), kInvalidContext).device; });
}

// No context is ever deleted, so its address is unique.
CUDA_API cuCtxGetId(Context* context, uint64_t* id) {
  return answer([&] {
    Context::of(context = context == nullptr ? top_context() : context, kInvalidContext);
    *id = reinterpret_cast<uint64_t>(context);
  });
}

CUDA_API cuCtxSynchronize() {
  return answer([&] {
    current_context();
    require_no_capture();
  });
}

}  // namespace stand_in
