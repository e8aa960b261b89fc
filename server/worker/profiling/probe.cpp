#include "server/worker/profiling/probe.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

#include "server/worker/profiling/probe_kernels.h"
#include "server/worker/timing.h"

namespace shortlist::worker {
namespace {

using Clock = std::chrono::steady_clock;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

class Probe {
 public:
  explicit Probe(const Context& context)
      : context_(context),
        kernels_(context),
        bytes_(kernels_.large_bytes),
        from_(context.allocate(bytes_)),
        to_(context.allocate(bytes_)) {
    const float value = 0.7F;
    context.fill(from_, std::as_bytes(std::span(&value, 1)), 0, bytes_);
  }

  double bandwidth_gbps() const {
    return 2e-6 * bytes_ / best_ms("copy", bytes_ / kernels_.vector_bytes, from_, to_);
  }

  double gflops() const {
    const size_t items =
        context_.device().compute_units() * kernels_.group * (kernels_.is_cpu ? 8 : 32);
    for (uint32_t rounds = 64;; rounds *= 4) {
      const double time_ms = best_ms("arithmetic", items, to_, 0.5F, rounds);
      if (time_ms > 4 || rounds > 1 << 20) return 32e-6 * kernels_.lanes * rounds * items / time_ms;
    }
  }

  // 0 if no working set is clearly faster than memory.
  uint64_t cache_bytes() const {
    const double memory_ms = sweep_ms(bytes_);
    for (size_t size = bytes_ / 2; size >= 128 << 10;
         size = std::has_single_bit(size) ? size / 4 * 3 : size / 3 * 2) {
      if (sweep_ms(size) * 1.2 < memory_ms) return size;
    }
    return 0;
  }

  double launch_us() const {
    const OwnKernel nothing(kernels_.program, "nothing", 1, 1, to_);
    std::vector<double> times_us;
    for (int run = 0; run < 50; ++run) {
      const auto start = Clock::now();
      nothing.launches().enqueue();
      context_.finish();
      times_us.push_back(1e3 * ms_since(start));
    }
    return median(times_us);
  }

 private:
  template <typename... Arguments>
  double best_ms(const std::string& name, size_t items, const Arguments&... arguments) const {
    return best_ms(OwnKernel(kernels_.program, name, items, kernels_.group, arguments...));
  }

  double best_ms(const OwnKernel& kernel) const {
    double best = INFINITY;
    for (int run = 0; run < 4; ++run) {
      const Launches::Timer timer = kernel.launches().enqueue_timed();
      context_.finish();
      best = std::min(best, timer());
    }
    return best;
  }

  // Reads as many bytes as the whole buffer has, from a working set of this size.
  double sweep_ms(size_t working_set_bytes) const {
    return best_ms(*kernels_.sweep(from_, bytes_, working_set_bytes));
  }

  const Context& context_;
  ProbeKernels kernels_;
  size_t bytes_;
  Buffer from_;
  Buffer to_;
};

double tenths(double value) { return std::ceil(value * 10) / 10; }

}  // namespace

v1::Device probe(const Context& context) {
  const Probe probe(context);
  v1::Device measured;
  measured.set_memory_bandwidth_gbps(tenths(probe.bandwidth_gbps()));
  measured.set_peak_gflops(tenths(probe.gflops()));
  if (const uint64_t bytes = probe.cache_bytes(); bytes > 0) measured.set_l2_cache_bytes(bytes);
  measured.set_launch_us(tenths(probe.launch_us()));
  return measured;
}

}  // namespace shortlist::worker
