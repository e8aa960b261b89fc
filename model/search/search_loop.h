#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/search/budget.h"
#include "model/search/runner.h"

namespace shortlist::model {

using TrialsByConfig = std::map<kernels::Config, v1::Trial>;

// The one loop that takes configs from a strategy to a runner, and results back. Compiling is most
// of the cost, so it goes in waves: it has as many proposals built as there are compile workers,
// then benchmarks some of all that are built, each picked in the light of the last.
class SearchLoop {
 public:
  struct Options {
    // From full_budget().
    v1::Budget budget;
    // What earlier searches of this task have spent of it.
    v1::Budget spent;
    // It is benchmarked first, outside the budget.
    std::optional<kernels::Config> default_config;
    // They are the first picks, whatever the strategy thinks.
    std::vector<kernels::Config> first_picks;
    // Once the budget is met, it goes on until this many seconds have passed in all, unless the
    // best is near the optimum by then.
    double extra_until_seconds = 0;
    // In that time, a config is benchmarked as soon as it is built, and another takes its worker.
    bool is_eager = false;
  };

  SearchLoop(Strategy& strategy, Runner& runner, Options options);

  // A result from outside the loop, such as a stored one.
  void learn(const v1::Trial& trial);
  void run();

  // The latest of each config, whether benchmarked or learnt.
  const TrialsByConfig& trials() const { return trials_; }
  v1::Budget spent() const;

 private:
  bool is_first_pick(const kernels::Config& config) const;
  bool is_extended() const;
  bool is_spent() const;
  size_t picks_per_wave() const;
  void start_build(const kernels::Config& config);
  void start_wave();
  std::optional<kernels::Config> pick(size_t done);
  size_t benchmark_picks();
  void benchmark(std::span<const Runner::Request> requests);

  Strategy& strategy_;
  Runner& runner_;
  Options options_;
  TrialsByConfig trials_;
  // Proposed and not benchmarked, whether built or not.
  std::vector<kernels::Config> waiting_;
  uint32_t picks_;
  bool is_exhausted_ = false;
  bool is_satisfied_ = false;
  bool is_near_optimum_ = false;
  bool is_stopped_ = false;
};

}  // namespace shortlist::model
