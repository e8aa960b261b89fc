#include "server/measure/interference_detector.h"

#include <algorithm>

#include "kernels/base/records.h"

namespace shortlist::server {
namespace {

// The control takes a tenth of the time at most, while it is steady.
constexpr int kRest = 10;
// Those of one check, with the first.
constexpr double kRuns = 4;
// A GPU gives each process slices of a few milliseconds, so a shorter control never feels the
// others. A longer one costs more.
constexpr double kIdealMs = 8;

double misfit(double time_ms) { return std::max(time_ms / kIdealMs, kIdealMs / time_ms); }

}  // namespace

bool InterferenceDetector::is_slower(const v1::Plan& plan, double time_ms, double usual_ms) const {
  // Each bound lies above what an idle device's times vary by, for long kernels and for short ones.
  // A CPU device always shares its cores, with the daemon if with nothing else.
  if (is_cpu_) return time_ms > 1.5 * usual_ms + 2;
  // Between short launches a GPU waits for the host, or not, as the host's pace varies.
  const double gaps_ms = 0.025 * std::max(0, plan.launches_size() - 1);
  return time_ms > 1.15 * usual_ms + 0.005 + gaps_ms;
}

bool InterferenceDetector::is_wide(const v1::Plan& plan, const v1::Trial& trial) const {
  return trial.times_ms_size() >= 3 &&
         is_slower(plan, trial.time_ms(), std::ranges::min(trial.times_ms()));
}

bool InterferenceDetector::is_disturbed(const v1::Plan& plan, const v1::Trial& trial,
                                        const Timer& time_ms) {
  if (plan_ && (is_drifting_ || Clock::now() >= due_)) check(time_ms);
  if (is_drifting_ || is_wide(plan, trial)) return true;
  // A new control starts with no history, so it must be clearly nearer the ideal.
  if (!plan_ || 1.5 * misfit(trial.time_ms()) < misfit(usual_ms_)) {
    usual_since_unix_ms_ = kernels::unix_ms_now();
    if (!plan_) steady_unix_ms_ = usual_since_unix_ms_;
    plan_ = plan;
    usual_ms_ = trial.time_ms();
    due_ = Clock::now() +
           std::chrono::duration_cast<Clock::duration>(Seconds(1e-3 * usual_ms_ * kRuns * kRest));
  }
  return false;
}

void InterferenceDetector::check(const Timer& time_ms) {
  const auto start = Clock::now();
  std::optional<double> now_ms = time_ms(plan_.value());
  due_ = Clock::now() + (Clock::now() - start) * kRest;
  // One slow run is not yet a drift.
  if (now_ms && !is_drifting_ && is_slower(plan_.value(), *now_ms, usual_ms_))
    now_ms = time_ms(plan_.value());
  is_drifting_ = now_ms && is_slower(plan_.value(), *now_ms, usual_ms_);
  if (!now_ms) {
    plan_.reset();
  } else if (is_drifting_) {
    distrust(steady_unix_ms_);
  } else {
    steady_unix_ms_ = kernels::unix_ms_now();
    if (!is_slower(plan_.value(), usual_ms_, *now_ms)) return;
    // What passed for usual was disturbed.
    distrust(usual_since_unix_ms_);
    usual_ms_ = *now_ms;
    usual_since_unix_ms_ = steady_unix_ms_;
  }
}

void InterferenceDetector::distrust(int64_t since_unix_ms) {
  disturbed_since_ = std::min(disturbed_since_.value_or(since_unix_ms), since_unix_ms);
}

}  // namespace shortlist::server
