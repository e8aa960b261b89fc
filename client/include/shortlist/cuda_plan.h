#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "shortlist/plan.h"

namespace shortlist {

// An address in a GPU's memory: a pointer from cudaMalloc, or a CUdeviceptr.
class DevicePointer {
 public:
  DevicePointer() = default;
  DevicePointer(const void* pointer) : address_(reinterpret_cast<uintptr_t>(pointer)) {}
  DevicePointer(unsigned long long address) : address_(address) {}

  unsigned long long address() const { return address_; }
  friend bool operator==(DevicePointer a, DevicePointer b) { return a.address_ == b.address_; }

 private:
  unsigned long long address_ = 0;
};

// A tuned CUDA kernel. It has a Plan's calls, but launches on streams. Destroy it before its
// context, and after any graph that has captured it.
class CudaPlan : public Plan {
 public:
  // Enqueues the work on the stream that the plan was tuned for. `buffers` are the spec's in its
  // order, with those for symbols and without the scratch ones. Each must be as large as the
  // problem needs. One is copied if it is less aligned than the config's loads need, which is at
  // most 32 bytes. The stream may be capturing a graph.
  void launch(std::initializer_list<DevicePointer> buffers) const {
    launch_on(nullptr, buffers.begin(), buffers.size());
  }
  void launch(const std::vector<DevicePointer>& buffers) const {
    launch_on(nullptr, buffers.data(), buffers.size());
  }
  // The same on another stream of that context.
  void launch(std::initializer_list<DevicePointer> buffers, CUstream_st* stream) const {
    launch_on(&stream, buffers.begin(), buffers.size());
  }
  void launch(const std::vector<DevicePointer>& buffers, CUstream_st* stream) const {
    launch_on(&stream, buffers.data(), buffers.size());
  }

 private:
  friend class Client;
  explicit CudaPlan(Plan plan) : Plan(std::move(plan)) {}

  using Plan::enqueue;
  void launch_on(CUstream_st* const* stream, const DevicePointer* buffers, size_t count) const;
};

}  // namespace shortlist
