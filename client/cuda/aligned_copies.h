#pragma once

#include <span>
#include <vector>

#include "client/cuda/context.h"

namespace shortlist::client::cuda {

// One of the app's buffers, as a launch is given it.
struct GivenBuffer {
  bool is_aligned() const { return (address & (alignment - 1)) == 0; }

  const v1::PlanArgument* argument;
  // A power of two.
  size_t alignment;
  Address address = 0;
};

// Stands in for misaligned buffers during one launch. Its memory is allocated and freed in the
// stream's order, so that a graph can capture it all.
class AlignedCopies {
 public:
  explicit AlignedCopies(CUstream_st* stream) : stream_(stream) {}
  ~AlignedCopies();
  AlignedCopies(const AlignedCopies&) = delete;
  AlignedCopies& operator=(const AlignedCopies&) = delete;

  // Copies those that are misaligned, and changes their addresses to the copies'. A buffer that is
  // given twice has one copy. Throws if a copy would part buffers that overlap.
  void replace(std::span<GivenBuffer> buffers);
  void write_back() const;

 private:
  struct Copy {
    Address original;
    Address aligned = 0;
    size_t bytes = 0;
    size_t written_bytes = 0;
  };

  const AppDriver& driver_ = AppDriver::get();
  // Another of the app's streams may be capturing.
  OutsideCapture outside_;
  CUstream_st* stream_;
  std::vector<Copy> copies_;
};

}  // namespace shortlist::client::cuda
