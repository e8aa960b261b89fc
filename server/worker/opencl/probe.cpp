#include "server/worker/opencl/probe.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

#include "server/worker/timing.h"

namespace shortlist::worker {
namespace {

using Clock = std::chrono::steady_clock;

// No launch of the probe's is this short, so a timer that says so does not work.
constexpr double kLeastCredibleMs = 1e-4;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

class Probe {
 public:
  explicit Probe(const Context& context)
      : context_(context),
        is_cpu_((context.device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) == 0),
        vector_bytes_(is_cpu_ ? 64 : 16),
        lanes_(std::bit_floor(
            std::clamp(context.device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>(), 1U, 16U))),
        group_(std::bit_floor(
            std::min<size_t>(256, context.device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()))),
        bytes_(std::bit_floor(
            std::min<size_t>(is_cpu_ ? 128 << 20 : 512 << 20,
                             context.device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>() / 2))),
        program_(context.embedded("probe.cl",
                                  fmt::format("-DVECTOR=float{} -DLANES=float{}", vector_bytes_ / 4,
                                              lanes_ == 1 ? "" : std::to_string(lanes_)))),
        from_(context.context, CL_MEM_READ_WRITE, bytes_),
        to_(context.context, CL_MEM_READ_WRITE, bytes_) {
    context.queue.enqueueFillBuffer(from_, 0.7F, 0, bytes_);
  }

  double bandwidth_gbps() const {
    return 2e-6 * bytes_ / best_ms(kernel("copy", from_, to_), bytes_ / vector_bytes_);
  }

  double gflops() const {
    const size_t items =
        context_.device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>() * group_ * (is_cpu_ ? 8 : 32);
    for (cl_uint rounds = 64;; rounds *= 4) {
      const double time_ms = best_ms(kernel("arithmetic", to_, 0.5F, rounds), items);
      if (time_ms > 4 || rounds > 1 << 20) return 32e-6 * lanes_ * rounds * items / time_ms;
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
    const cl::Kernel nothing = kernel("nothing", to_);
    std::vector<double> times_us;
    for (int run = 0; run < 50; ++run) {
      const auto start = Clock::now();
      context_.queue.enqueueNDRangeKernel(nothing, cl::NullRange, 1, 1);
      context_.queue.finish();
      times_us.push_back(1e3 * ms_since(start));
    }
    return median(times_us);
  }

 private:
  template <typename... Arguments>
  cl::Kernel kernel(const char* name, const Arguments&... arguments) const {
    cl::Kernel result(program_, name);
    cl_uint index = 0;
    (result.setArg(index++, arguments), ...);
    return result;
  }

  double best_ms(const cl::Kernel& kernel, size_t items) const {
    double best = INFINITY;
    for (int run = 0; run < 4; ++run) {
      cl::Event event;
      const auto start = Clock::now();
      context_.queue.enqueueNDRangeKernel(kernel, cl::NullRange, items, group_, nullptr, &event);
      event.wait();
      const double device_ms = elapsed_ms(event, event);
      best = std::min(best, device_ms < kLeastCredibleMs ? ms_since(start) : device_ms);
    }
    return best;
  }

  // Reads as many bytes as the whole buffer has, from a working set of this size.
  double sweep_ms(size_t working_set_bytes) const {
    const auto groups = static_cast<cl_uint>(working_set_bytes / (4 * group_ * vector_bytes_));
    return best_ms(kernel("sweep", from_, to_, groups), bytes_ / (4 * vector_bytes_));
  }

  const Context& context_;
  bool is_cpu_;
  size_t vector_bytes_;
  cl_uint lanes_;
  size_t group_;
  size_t bytes_;
  cl::Program program_;
  cl::Buffer from_;
  cl::Buffer to_;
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
