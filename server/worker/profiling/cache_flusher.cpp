#include "server/worker/profiling/cache_flusher.h"

#include <algorithm>
#include <bit>

#include "server/worker/profiling/probe_kernels.h"

namespace shortlist::worker {
namespace {

// The probe may find only half of a cache, and no cache evicts strictly the oldest line. The
// driver's own figure is of no use: NVIDIA's is the sum of the L1 caches.
constexpr uint64_t kFlushOverCache = 4;

}  // namespace

CacheFlusher::CacheFlusher(const Context& context, const v1::Device& probed) {
  const ProbeKernels kernels(context);
  size_t bytes = kernels.large_bytes;
  if (probed.has_l2_cache_bytes()) {
    bytes = std::min(bytes, std::bit_ceil(kFlushOverCache * probed.l2_cache_bytes()));
  }
  const Buffer data = context.allocate(bytes);
  // Not 0, since a device may keep pages of zeros compressed, or as one.
  const float value = 0.7F;
  context.fill(data, std::as_bytes(std::span(&value, 1)), 0, bytes);
  sweep_ = kernels.sweep(data, bytes, bytes);
  enqueue();
  const Launches::Timer timer = sweep_->launches().enqueue_timed();
  context.finish();
  time_ms_ = timer();
}

}  // namespace shortlist::worker
