// The entry points that allocate, copy and fill memory.

#include <algorithm>
#include <cstring>

#include "tests/support/cuda_driver/memory.h"
#include "tests/support/cuda_driver/state.h"

namespace stand_in {
namespace {

// What a copy or a fill takes on the clock. It is about what a kernel would.
constexpr uint64_t kBytesPerNanosecond = 4;

// Of CUpointer_attribute and CUmemorytype.
enum PointerAttribute {
  kContext = 1,
  kMemoryType = 2,
  kDevicePointer = 3,
  kOrdinal = 9,
  kRangeStart = 11,
  kRangeSize = 12
};
enum MemoryType { kHost = 1, kDevice = 2 };

char* checked(uint64_t address, size_t bytes) {
  require(bytes == 0 || allocation_at(address).holds(address, bytes), kInvalidValue);
  return pointer_to(address);
}

void enqueue_transfer(Stream* stream, size_t bytes, Work transfer) {
  if (bytes == 0) return;
  enqueue(stream, [bytes, context = &context_of(stream), transfer = std::move(transfer)] {
    transfer();
    context->clock_ns += bytes / kBytesPerNanosecond;
  });
}

void copy(void* to, const void* from, size_t bytes, Stream* stream) {
  const auto allocated = [=] {
    return std::pair(allocation_at(reinterpret_cast<uint64_t>(to)).size,
                     allocation_at(reinterpret_cast<uint64_t>(from)).size);
  };
  enqueue_transfer(stream, bytes, [=, at_first = allocated()] {
    // A graph may outlive the memory.
    require(allocated() == at_first, kIllegalAddress);
    std::memmove(to, from, bytes);
  });
}

template <typename Value>
int fill(uint64_t address, Value value, size_t count, Stream* stream) {
  return answer([&] {
    require(address % sizeof(Value) == 0, kInvalidValue);
    auto* first = reinterpret_cast<Value*>(checked(address, count * sizeof(Value)));
    enqueue_transfer(stream, count * sizeof(Value), [=] { std::fill_n(first, count, value); });
  });
}

int change_allocations(const Work& change) {
  return answer([&] {
    current_context();
    require_no_capture();
    change();
  });
}

}  // namespace

CUDA_API cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return change_allocations([&] { *address = allocate(bytes, false, &current_context()); });
}

CUDA_API cuMemFree_v2(uint64_t address) {
  return change_allocations([&] { require(address == 0 || release(address), kInvalidValue); });
}

CUDA_API cuMemAllocAsync(uint64_t* address, size_t bytes, Stream* stream) {
  return answer([&] {
    enqueue(stream, [] {});
    *address = allocate(bytes, false, &context_of(stream));
  });
}

// In a capture, the memory lasts for as long as the graph does.
CUDA_API cuMemFreeAsync(uint64_t address, Stream* stream) {
  return answer([&] {
    const std::shared_ptr<char> memory(checked(address, 1), [address](char*) { release(address); });
    enqueue(stream, [memory] {});
  });
}

CUDA_API cuMemAllocHost_v2(void** pointer, size_t bytes) {
  return change_allocations(
      [&] { *pointer = pointer_to(allocate(bytes, true, &current_context())); });
}

CUDA_API cuMemFreeHost(void* pointer) { return cuMemFree_v2(reinterpret_cast<uint64_t>(pointer)); }

CUDA_API cuMemGetInfo_v2(size_t* free, size_t* total) {
  return answer([&] {
    current_context();
    *free = free_bytes();
    *total = kDeviceBytes;
  });
}

CUDA_API cuMemGetAddressRange_v2(uint64_t* start, size_t* bytes, uint64_t address) {
  return answer([&] {
    current_context();
    const Allocation allocation = allocation_at(address);
    require(allocation.size > 0, kNotFound);
    if (start != nullptr) *start = allocation.start;
    if (bytes != nullptr) *bytes = allocation.size;
  });
}

CUDA_API cuPointerGetAttribute(void* value, int attribute, uint64_t address) {
  return answer([&] {
    const Allocation allocation = allocation_at(address);
    require(allocation.size > 0, kInvalidValue);
    const auto give = [&](auto found) { *static_cast<decltype(found)*>(value) = found; };
    const auto* owner = allocation.owner != nullptr ? allocation.owner : &current_context();
    if (attribute == kContext) return give(owner);
    if (attribute == kOrdinal) return give(owner->device);
    if (attribute == kMemoryType) return give(allocation.is_on_host ? kHost : kDevice);
    if (attribute == kDevicePointer) return give(address);
    if (attribute == kRangeStart) return give(allocation.start);
    if (attribute == kRangeSize) return give(allocation.size);
    throw Failure(kInvalidValue, "unknown pointer attribute " + std::to_string(attribute));
  });
}

CUDA_API cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, Stream* stream) {
  return answer([&] { copy(checked(to, bytes), from, bytes, stream); });
}

CUDA_API cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, Stream* stream) {
  return answer([&] { copy(to, checked(from, bytes), bytes, stream); });
}

CUDA_API cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, Stream* stream) {
  return answer([&] { copy(checked(to, bytes), checked(from, bytes), bytes, stream); });
}

// Either may be the host's.
CUDA_API cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, Stream* stream) {
  const auto locate = [&](uint64_t address) {
    return allocation_at(address).size > 0 ? checked(address, bytes) : pointer_to(address);
  };
  return answer([&] { copy(locate(to), locate(from), bytes, stream); });
}

CUDA_API cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes) {
  return cuMemcpyHtoDAsync_v2(to, from, bytes, nullptr);
}

CUDA_API cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes) {
  return cuMemcpyDtoHAsync_v2(to, from, bytes, nullptr);
}

CUDA_API cuMemsetD8Async(uint64_t address, uint8_t value, size_t count, Stream* stream) {
  return fill(address, value, count, stream);
}

CUDA_API cuMemsetD32Async(uint64_t address, uint32_t value, size_t count, Stream* stream) {
  return fill(address, value, count, stream);
}

CUDA_API cuMemsetD8_v2(uint64_t address, uint8_t value, size_t count) {
  return fill(address, value, count, nullptr);
}

}  // namespace stand_in
