#include "server/measure/device_runner.h"

#include <algorithm>

#include "kernels/base/records.h"

namespace shortlist::server {
namespace {

using kernels::is_ok;

// Large tiles take several times as long to compile as the rest. So a wave is over once this share
// of it is built and this much more time has passed, and the rest join a later pick.
constexpr double kWaveShare = 0.7;
constexpr double kWaveGrace = 0.2;
// A smaller wave would leave too few to pick from.
constexpr size_t kLeastWaveWithStragglers = 5;

}  // namespace

DeviceRunner::DeviceRunner(Device& device, Measurer& measurer, TrialHistory& history,
                           const RequestContext& caller, Options options)
    : device_(device),
      measurer_(measurer),
      history_(history),
      caller_(caller),
      options_(std::move(options)) {}

void DeviceRunner::start_preparing() {
  if (!device_.builds_apart()) return;
  preparing_ = std::async(std::launch::async, [this] { measurer_.prepare(); });
}

void DeviceRunner::finish_preparing() {
  if (std::exchange(has_prepared_, true)) return;
  caller_.progress("preparing", 0, 0);
  if (preparing_.valid()) preparing_.get();
}

size_t DeviceRunner::unbuilt() const {
  return std::ranges::count_if(entries_, [](const auto& each) { return !each.second.is_built(); });
}

void DeviceRunner::start_build(const kernels::Config& config) {
  if (!entries_.contains(config)) entries_.emplace(config, measurer_.start_build(config));
  wave_start_ = Clock::now();
  wave_size_ = unbuilt();
}

void DeviceRunner::await_builds(const std::function<bool()>& is_over) {
  finish_preparing();
  // On some devices, a build that went on would disturb the timings.
  const size_t stragglers = !device_.builds_apart() || wave_size_ < kLeastWaveWithStragglers
                                ? 0
                                : static_cast<size_t>(wave_size_ * (1 - kWaveShare));
  caller_.progress("compiling", picks_, options_.total_picks);
  CompilePool& pool = device_.compile_pool();
  pool.wait_until([&] { return unbuilt() <= stragglers || is_over(); }, caller_);
  const auto end = Clock::now() + (Clock::now() - wave_start_) * kWaveGrace;
  pool.wait_until([&] { return unbuilt() == 0 || Clock::now() > end || is_over(); }, caller_);
  wave_size_ = 0;
}

std::optional<model::Candidate> DeviceRunner::built(const kernels::Config& config) const {
  const Measurer::Entry& entry = entries_.at(config);
  if (!entry.is_built()) return std::nullopt;
  model::Candidate candidate{config};
  if (entry.build && is_ok(entry.build->outcome())) {
    candidate.compile_ms = entry.build->outcome().compile_ms();
    candidate.report = entry.build->outcome().report();
  }
  return candidate;
}

std::optional<v1::Trial> DeviceRunner::benchmark(const Request& request) {
  const Measurer::Entry entry = std::move(entries_.extract(request.config).mapped());
  v1::FinishedTrial finished;
  finished.set_is_default(entry.config == measurer_.default_config().config);
  finish_preparing();
  if (finished.is_default()) {
    // Filling the buffers overlaps with the first wave's builds.
    measurer_.prepare();
  } else {
    picks_ = request.done + 1;
    measurer_.ensure_reference();
  }
  caller_.progress("benchmarking", request.done, options_.total_picks);
  const Seconds before = measurer_.time_held();
  v1::Trial& trial = *finished.mutable_trial() = measurer_.measure(entry, best_ms_);
  if (is_ok(trial) && !finished.is_default()) {
    slowest_trial_ = std::max(slowest_trial_, measurer_.time_held() - before);
  }
  if (const auto since = measurer_.take_disturbed_since()) history_.mark_disturbed(*since);
  if (trial.disturbed()) {
    caller_.note(
        "other work on the device is disturbing the timings, so they are kept out of training. "
        "Tune again with --force once it is quiet");
  }
  if (is_ok(trial) && (best_ms_ == 0 || trial.time_ms() < best_ms_)) best_ms_ = trial.time_ms();
  if (request.score) trial.set_score(*request.score);
  history_.record(trial, v1::Trial::TUNED);
  options_.on_trial(finished);
  return trial;
}

v1::Trial DeviceRunner::benchmark_again(const kernels::Config& config,
                                        std::optional<double> score) {
  // The best so far may have been one of the wrong ones.
  best_ms_ = 0;
  start_build(config);
  return benchmark({config, score, picks_ - std::min(picks_, 1U)}).value();
}

bool DeviceRunner::is_out_of_time() const {
  return caller_.deadline() - Clock::now() < slowest_trial_ * options_.spare_trials;
}

}  // namespace shortlist::server
