#pragma once

// What the stand-in's entry points share. Work is done in the call that enqueues it.

#include <cstdint>
#include <functional>
#include <memory>
#include <set>

#include "tests/support/cuda_driver/status.h"

#define CUDA_API extern "C" __attribute__((visibility("default"))) int

namespace stand_in {

// The limits are those of compute capability 9.0.
inline constexpr int kMultiprocessors = 2;
inline constexpr int kMaxBlockThreads = 1024;
inline constexpr int kMaxBlockDepth = 64;
inline constexpr int kMaxGridHeight = 65535;
inline constexpr int kThreadsPerMultiprocessor = 2048;
inline constexpr int kBlocksPerMultiprocessor = 32;
inline constexpr int kSharedBytesWithoutConsent = 48 << 10;
inline constexpr int kSharedBytesWithConsent = 227 << 10;
inline constexpr int kSharedBytesPerMultiprocessor = 228 << 10;

// A handle is valid for as long as its object lives.
template <typename Object>
class Handle {
 public:
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): the objects are aggregates
  Handle() { live().insert(this); }
  Handle(const Handle&) = delete;
  // NOLINTEND(bugprone-crtp-constructor-accessibility)
  ~Handle() { live().erase(this); }

  static Object& of(Object* handle, Status otherwise = kInvalidHandle) {
    require(live().contains(handle), otherwise);
    return *handle;
  }

 private:
  // Never destroyed, since an app may call the driver as it exits.
  static std::set<const void*>& live() {
    static auto& all = *new std::set<const void*>;
    return all;
  }
};

struct Context : Handle<Context> {
  int device = 0;
  int references = 0;
  // After a kernel's fault, every call gives it.
  Status fault = kSuccess;
  uint64_t clock_ns = 0;
};

struct Stream;
using Work = std::function<void()>;

// Runs the body of an entry point under the driver's lock, and returns its CUresult.
int answer(const Work& body);

// For NVML's counter.
void spend_millijoules(uint64_t amount);

// Throws if there is none, or if it has faulted.
Context& current_context();

// Does the work or, if the stream is capturing, adds it to the graph. A Failure that it throws is a
// fault, which later calls report.
void enqueue(Stream* stream, Work work);
Context& context_of(Stream* stream);

// For the calls that end a capture unless the thread's mode allows them.
void require_no_capture();

}  // namespace stand_in
