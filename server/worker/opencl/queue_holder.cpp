#include "server/worker/opencl/queue_holder.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>

namespace shortlist::worker {
namespace {

// Long beside a launch and the wait for it.
constexpr double kLeastTimedMs = 0.5;
// A driver may compile at the first run, and the host may be late for any.
constexpr int kTimedRuns = 3;

}  // namespace

QueueHolder::QueueHolder(cl::CommandQueue queue, const cl::Program& program)
    : queue_(std::move(queue)),
      kernel_(program, "delay"),
      out_(queue_.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_WRITE_ONLY, sizeof(cl_uint)) {
  kernel_.setArg(0, out_);
  double time_ms = 0;
  for (double steps = 1; time_ms < kLeastTimedMs && steps <= UINT32_MAX; steps *= 8) {
    time_ms = INFINITY;
    for (int run = 0; run < kTimedRuns; ++run) {
      const auto start = std::chrono::steady_clock::now();
      enqueue(steps);
      queue_.finish();
      const auto took = std::chrono::steady_clock::now() - start;
      time_ms = std::min(time_ms, std::chrono::duration<double, std::milli>(took).count());
    }
    steps_per_ms_ = steps / time_ms;
  }
}

void QueueHolder::enqueue(double steps) {
  kernel_.setArg(1, static_cast<cl_uint>(std::min<double>(steps, UINT32_MAX)));
  queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, 1, 1);
}

}  // namespace shortlist::worker
