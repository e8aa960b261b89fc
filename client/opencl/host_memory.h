#pragma once

// Buffers that live in the app's memory, which may be less aligned than a kernel's loads need.

#include <span>
#include <vector>

#include "client/opencl/opencl.h"
#include "shortlist/plan.h"

namespace shortlist::client {

// An alignment that is enough for any buffer of the program, from the words in its source.
size_t alignment_bound(const v1::Program& program);

// A buffer that the driver allocated always is.
bool is_aligned(cl_mem buffer, size_t alignment);

// Stands in for misaligned buffers during one launch.
class AlignedCopies {
 public:
  // The queue must outlast it.
  explicit AlignedCopies(const CommandQueue& queue) : queue_(queue) {}

  // A buffer that is added twice has one copy.
  void add(cl_mem buffer);
  // Has the buffer's copy, if it has one, written back.
  void mark_written(cl_mem buffer);
  bool empty() const { return copies_.empty(); }
  // The buffer's copy, or else the buffer.
  cl_mem in_place_of(cl_mem buffer) const;

  // Each returns the event of its end. There must be a copy.
  Event fill(std::span<const cl_event> wait_for) const;
  Event write_back(Event launched) const;

 private:
  struct Copy {
    cl_mem original;
    Owned<cl_mem> aligned;
    size_t bytes;
    bool is_written = false;
  };

  Event enqueue(cl_mem from, cl_mem to, size_t bytes, std::span<const cl_event> wait_for) const;

  const CommandQueue& queue_;
  std::vector<Copy> copies_;
};

}  // namespace shortlist::client
