#include "server/worker/profiling/energy_meter.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <stop_token>
#include <thread>
#include <vector>

namespace shortlist::worker {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// The counter's first steps still hold the time before the runs, and the clocks' rise.
constexpr milliseconds kSettling{250};
// Each end is found to within a poll and NVML's answer, which makes an error of about 1%.
constexpr milliseconds kWindow{600};
constexpr milliseconds kPoll{2};
// Fifty of the counter's steps.
constexpr milliseconds kLongestStandstill{5000};

// A count at a moment.
struct Sample {
  Clock::time_point time;
  double count;
};

// The counter just as it moves, which is the only time at which it is up to date.
Sample next_step(const EnergyCounter& counter, const std::stop_token& stop) {
  const uint64_t before = counter.millijoules();
  for (const auto start = Clock::now();
       !stop.stop_requested() && Clock::now() - start < kLongestStandstill;) {
    std::this_thread::sleep_for(kPoll);
    if (const uint64_t now = counter.millijoules(); now > before) {
      return {Clock::now(), static_cast<double>(now)};
    }
  }
  throw std::runtime_error("the card's energy counter does not move");
}

// `runs` has samples before and after that time.
double runs_at(const std::vector<Sample>& runs, Clock::time_point time) {
  const auto after = std::ranges::lower_bound(runs, time, {}, &Sample::time);
  const Sample& before = after[-1];
  return std::lerp(before.count, after->count,
                   std::chrono::duration<double>(time - before.time) / (after->time - before.time));
}

}  // namespace

double joules_per_run(const EnergyCounter& counter, const std::function<size_t()>& run_batch) {
  std::vector<Sample> runs{{Clock::now(), 0}};
  // NVML can take milliseconds to answer, and the device must not go idle meanwhile.
  std::packaged_task watch([&](const std::stop_token& stop) {
    std::this_thread::sleep_for(kSettling);
    const Sample first = next_step(counter, stop);
    std::this_thread::sleep_for(kWindow);
    return std::pair(first, next_step(counter, stop));
  });
  auto window = watch.get_future();
  const std::jthread watcher(std::move(watch));
  for (bool is_over = false; !is_over;) {
    is_over = window.wait_for(milliseconds(0)) == std::future_status::ready;
    // The last sample is taken after the window, and needs no more runs if the window has passed.
    const size_t made = is_over ? 0 : run_batch();
    runs.push_back({Clock::now(), runs.back().count + static_cast<double>(made)});
  }
  const auto [first, last] = window.get();
  return 1e-3 * (last.count - first.count) / (runs_at(runs, last.time) - runs_at(runs, first.time));
}

}  // namespace shortlist::worker
