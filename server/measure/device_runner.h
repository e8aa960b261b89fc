#pragma once

#include <functional>
#include <future>
#include <map>

#include "model/search/runner.h"
#include "server/measure/measurer_team.h"
#include "server/storage/trial_history.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// Runs a search on a device's workers, and stores each trial as it ends.
class DeviceRunner : public model::Runner {
 public:
  struct Options {
    // For the progress that is shown. It is 0 if the budget has no count.
    uint32_t total_picks = 0;
    // It runs out of time while there is still enough for this many of its slowest trial.
    size_t spare_trials = 0;
    std::function<void(const v1::FinishedTrial&)> on_trial;
  };

  DeviceRunner(Device& device, MeasurerTeam& team, TrialHistory& history,
               const RequestContext& caller, Options options);

  size_t compile_workers() const override { return device_.compile_pool().count(); }
  bool has_idle_cores() const override { return device_.builds_apart(); }
  void start_build(const kernels::Config& config) override;
  void await_builds(const std::function<bool()>& is_over) override;
  std::optional<model::Candidate> built(const kernels::Config& config) const override;
  std::optional<v1::Trial> benchmark(const Request& request) override;
  size_t devices() const override { return team_.size(); }
  std::vector<v1::Trial> benchmark_side_by_side(std::span<const Request> requests) override;
  double seconds() const override { return (measurer_.time_held() - start_).count(); }
  bool is_out_of_time() const override;

  // Has the buffers filled and the reference run while the caller's thread does other work. Until
  // the second call, or one that waits or benchmarks, the measurer may only be read or start
  // builds.
  void start_preparing();
  void finish_preparing();

  // For a config whose trial was judged by another reference than the present one.
  v1::Trial benchmark_again(const kernels::Config& config, std::optional<double> score);
  // For a config that has been timed. The new trial has its energy too.
  v1::Trial measure_energy(const kernels::Config& config, std::optional<double> score);

 private:
  size_t unbuilt() const;
  void record(v1::Trial& trial, std::optional<double> score,
              std::optional<int64_t> disturbed_since);

  Device& device_;
  MeasurerTeam& team_;
  Measurer& measurer_ = team_.lead();
  TrialHistory& history_;
  const RequestContext& caller_;
  Options options_;
  Seconds start_ = measurer_.time_held();

  // Started and not benchmarked.
  std::map<kernels::Config, Measurer::Entry> entries_;
  Clock::time_point wave_start_;
  size_t wave_size_ = 0;
  uint32_t picks_ = 0;
  Seconds slowest_trial_{0};
  // Only a time from this request may cut another short: a stored one may be anybody's.
  double best_ms_ = 0;
  bool has_prepared_ = false;
  std::future<void> preparing_;
};

}  // namespace shortlist::server
