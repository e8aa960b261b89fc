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

DeviceRunner::DeviceRunner(Device& device, MeasurerTeam& team, TrialHistory& history,
                           const RequestContext& caller, Options options)
    : device_(device),
      team_(team),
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
  return benchmark_side_by_side({&request, 1}).front();
}

std::vector<v1::Trial> DeviceRunner::benchmark_side_by_side(std::span<const Request> requests) {
  std::vector<Measurer::Entry> entries;
  for (const Request& request : requests) {
    entries.push_back(std::move(entries_.extract(request.config).mapped()));
  }
  // It is never among others.
  const bool is_default = entries.front().config == measurer_.default_config().config;
  finish_preparing();
  if (is_default) {
    // Filling the buffers overlaps with the first wave's builds.
    measurer_.prepare();
  } else {
    picks_ = requests.back().done + 1;
    measurer_.ensure_reference();
  }
  caller_.progress("benchmarking", requests.front().done, options_.total_picks);
  const Seconds before = measurer_.time_held();
  std::vector<v1::Trial> trials;
  team_.measure({.entries = entries,
                 .best_ms = [&] { return best_ms_; },
                 .on_trial =
                     [&](size_t entry, v1::Trial& trial, std::optional<int64_t> disturbed_since) {
                       record(trial, requests[entry].score, disturbed_since);
                       trials.push_back(trial);
                     }});
  if (!is_default && std::ranges::all_of(trials, is_ok)) {
    slowest_trial_ = std::max(slowest_trial_, measurer_.time_held() - before);
  }
  return trials;
}

v1::Trial DeviceRunner::measure_energy(const kernels::Config& config, std::optional<double> score) {
  measurer_.ensure_reference();
  v1::Trial trial = measurer_.measure(measurer_.start_build(config), 0, v1::ENERGY);
  record(trial, score, measurer_.take_disturbed_since());
  return trial;
}

void DeviceRunner::record(v1::Trial& trial, std::optional<double> score,
                          std::optional<int64_t> disturbed_since) {
  if (disturbed_since) history_.mark_disturbed(*disturbed_since);
  if (trial.disturbed()) {
    caller_.note(
        "other work on the device is disturbing the timings, so they are kept out of training. "
        "Tune again with --force once it is quiet");
  }
  if (is_ok(trial) && (best_ms_ == 0 || trial.time_ms() < best_ms_)) best_ms_ = trial.time_ms();
  if (score) trial.set_score(*score);
  history_.record(trial, v1::Trial::TUNED);
  v1::FinishedTrial finished;
  *finished.mutable_trial() = trial;
  finished.set_is_default(kernels::from_proto(trial.config()) == measurer_.default_config().config);
  options_.on_trial(finished);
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
