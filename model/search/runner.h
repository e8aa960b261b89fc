#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "model/search/strategy.h"

namespace shortlist::model {

// What a search gets its timings from: a device's workers, recorded timings, or the caller. The
// defaults suit one that builds nothing ahead.
class Runner {
 public:
  virtual ~Runner() = default;

  // How many configs it builds side by side.
  virtual size_t compile_workers() const { return 1; }
  // Whether builds that are never benchmarked cost nothing, as on a GPU's idle host cores.
  virtual bool has_idle_cores() const { return false; }

  virtual void start_build(const kernels::Config& /*config*/) {}
  // Waits until enough of the started builds have ended to pick among them, or until `is_over`.
  virtual void await_builds(const std::function<bool()>& /*is_over*/) {}
  // Absent while the config is being built.
  virtual std::optional<Candidate> built(const kernels::Config& config) const {
    return Candidate{config};
  }

  struct Request {
    kernels::Config config;
    // As in v1::Prediction. Absent if the strategy uses no model.
    std::optional<double> score;
    // The picks before this one.
    uint32_t done = 0;
  };
  // The config's build has been started. Absent if the runner has stopped, which ends the search.
  virtual std::optional<v1::Trial> benchmark(const Request& request) = 0;
  // How many configs it can benchmark at once, and the call for two or more.
  virtual size_t devices() const { return 1; }
  virtual std::vector<v1::Trial> benchmark_side_by_side(std::span<const Request> /*requests*/) {
    throw std::logic_error("this runner has one device");
  }

  // What the search has taken so far, against a budget in seconds.
  virtual double seconds() const = 0;
  // Whether the search must end now, whatever its budget.
  virtual bool is_out_of_time() const { return false; }
};

}  // namespace shortlist::model
