#include "client/opencl/host_memory.h"

#include <algorithm>
#include <array>

#include "client/core/backend.h"

namespace shortlist::client {
namespace {

// Of double16, the largest type of OpenCL C.
constexpr size_t kLargestAlignment = 128;

}  // namespace

size_t alignment_bound(const v1::Program& program) {
  constexpr std::array kWords{"aligned", "vector_size", "vector_type", "vloada_", "vstorea_"};
  return alignment_bound(program, kWords, kLargestAlignment);
}

bool is_aligned(cl_mem buffer, size_t alignment) {
  // For a sub-buffer, it includes the offset.
  const void* start = memory_info<void*>(clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR);
  return reinterpret_cast<uintptr_t>(start) % alignment == 0;
}

void AlignedCopies::add(cl_mem buffer) {
  if (in_place_of(buffer) != buffer) return;
  const auto bytes = memory_info<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
  copies_.push_back({buffer,
                     create("allocating an aligned copy of a buffer", clCreateBuffer,
                            queue_.context, CL_MEM_READ_WRITE, bytes, nullptr),
                     bytes});
}

void AlignedCopies::mark_written(cl_mem buffer) {
  for (Copy& copy : copies_) copy.is_written |= copy.original == buffer;
}

cl_mem AlignedCopies::in_place_of(cl_mem buffer) const {
  const auto copy = std::ranges::find(copies_, buffer, &Copy::original);
  return copy == copies_.end() ? buffer : copy->aligned.get();
}

Event AlignedCopies::enqueue(cl_mem from, cl_mem to, size_t bytes,
                             std::span<const cl_event> wait_for) const {
  cl_event event = nullptr;
  check(clEnqueueCopyBuffer(queue_.handle.get(), from, to, 0, 0, bytes, wait_for.size(),
                            data_or_null(wait_for), &event),
        "copying a misaligned buffer");
  return Event(event);
}

Event AlignedCopies::fill(std::span<const cl_event> wait_for) const {
  std::vector<cl_event> before(wait_for.begin(), wait_for.end());
  Event last;
  for (const Copy& copy : copies_) {
    last = enqueue(copy.original, copy.aligned.get(), copy.bytes, before);
    before.assign(1, last.get());
  }
  return last;
}

Event AlignedCopies::write_back(Event launched) const {
  for (const Copy& copy : copies_) {
    cl_event before = launched.get();
    if (copy.is_written) {
      launched = enqueue(copy.aligned.get(), copy.original, copy.bytes, {&before, 1});
    }
  }
  return launched;
}

}  // namespace shortlist::client
