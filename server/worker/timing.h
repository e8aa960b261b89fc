#pragma once

// When a config has been timed often enough.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace shortlist::worker {

// A median's error falls as the root of the runs, so halving it from here would take 75 more. Close
// configs are told apart in the final round instead.
inline constexpr size_t kMaxRuns = 25;
// Past this much device time, one config gets no more runs than it must have.
inline constexpr double kPatienceMs = 100;
// The fewest runs whose median one outlier does not move.
inline constexpr size_t kRobustRuns = 3;
// A config stops early once its fastest run is this many times the best time. Noise only ever adds
// time: a cold cache or a sleeping clock can double a run or two, but seldom adds a third to the
// fastest of three.
inline constexpr double kEarlyMargin = 3;
inline constexpr double kMargin = 1.3;
// A median this sure ranks configs that differ by a percent or two, and closer ones are as good.
inline constexpr double kSteadyError = 0.005;

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

// Whether the median's standard error, estimated robustly, is under kSteadyError of it.
inline bool is_steady(const std::vector<double>& times_ms) {
  const double middle = median(times_ms);
  std::vector<double> deviations(times_ms.size());
  std::ranges::transform(times_ms, deviations.begin(),
                         [&](double time_ms) { return std::abs(time_ms - middle); });
  // For normal noise, 1.48 turns the median deviation into a standard one, and a median's standard
  // error is 1.25 times a mean's.
  return 1.48 * 1.25 * median(deviations) / std::sqrt(times_ms.size()) < kSteadyError * middle;
}

// `best_ms` is the best time of any verified config, or 0 if there is none.
inline bool needs_more_runs(const std::vector<double>& times_ms, size_t min_runs, double best_ms) {
  if (times_ms.empty()) return min_runs > 0;
  const double fastest_ms = std::ranges::min(times_ms);
  const double margin = times_ms.size() < kRobustRuns ? kEarlyMargin : kMargin;
  if (best_ms > 0 && fastest_ms > margin * best_ms) return false;
  if (times_ms.size() >= kRobustRuns && fastest_ms * times_ms.size() > kPatienceMs) return false;
  if (times_ms.size() < min_runs) return true;
  return times_ms.size() < kMaxRuns && !is_steady(times_ms);
}

}  // namespace shortlist::worker
