#include "model/search/replay_runner.h"

#include <algorithm>

#include "kernels/base/records.h"

namespace shortlist::model {
namespace {

// For a trial that has no compile time: a small kernel's on NVIDIA's driver.
constexpr double kUsualCompileMs = 400;
// A benchmark loads the program and compares the outputs, and then runs it about this often.
constexpr double kBenchmarkMs = 10;
constexpr double kRuns = 6;

}  // namespace

v1::Trial ReplayRunner::trial_of(const kernels::Config& config) const {
  const auto found = recorded_.find(config);
  v1::Trial trial;
  trial.set_status(v1::Trial::LAUNCH_FAILED);
  if (found != recorded_.end()) trial = found->second;
  *trial.mutable_config() = kernels::to_proto(config);
  trial.set_source(v1::Trial::TUNED);
  if (workers_ == 0) {
    trial.clear_report();
    trial.clear_compile_ms();
  } else if (!trial.has_compile_ms() && trial.status() != v1::Trial::COMPILE_FAILED) {
    trial.set_compile_ms(kUsualCompileMs);
  }
  return trial;
}

void ReplayRunner::start_build(const kernels::Config& config) {
  ends_.emplace(config, seconds_ + trial_of(config).compile_ms() / 1e3);
}

void ReplayRunner::await_builds(const std::function<bool()>& /*is_over*/) {
  for (const auto& entry : ends_) seconds_ = std::max(seconds_, entry.second);
}

std::optional<Candidate> ReplayRunner::built(const kernels::Config& config) const {
  if (ends_.at(config) > seconds_) return std::nullopt;
  const v1::Trial trial = trial_of(config);
  Candidate candidate{.config = config, .report = trial.report()};
  if (trial.has_compile_ms()) candidate.compile_ms = trial.compile_ms();
  return candidate;
}

std::optional<v1::Trial> ReplayRunner::benchmark(const Request& request) {
  const v1::Trial& trial = trials_.emplace_back(trial_of(request.config));
  seconds_ = std::max(seconds_, ends_.extract(request.config).mapped()) +
             (kBenchmarkMs + kRuns * trial.time_ms()) / 1e3;
  return trial;
}

}  // namespace shortlist::model
