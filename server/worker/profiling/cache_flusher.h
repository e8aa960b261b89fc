#pragma once

#include <memory>

#include "server/worker/profiling/own_kernel.h"

namespace shortlist::worker {

// Pushes a problem's data out of the device's cache, by reading a buffer that is larger. Writing
// one would leave dirty lines, and the next kernel would pay for storing them.
class CacheFlusher {
 public:
  // `probed` is the device's profile with the probe's results.
  CacheFlusher(const Context& context, const v1::Device& probed);

  void enqueue() const { sweep_->launches().enqueue(); }
  double time_ms() const { return time_ms_; }

 private:
  std::unique_ptr<const OwnKernel> sweep_;
  double time_ms_ = 0;
};

}  // namespace shortlist::worker
