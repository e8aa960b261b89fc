#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/spec/task.h"
#include "model/cost_model/model.h"
#include "shortlist/v1/model.pb.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::model {

// A config that is ready to be benchmarked.
struct Candidate {
  kernels::Config config;
  // Absent if the build failed or the caller does not build.
  std::optional<double> compile_ms;
  v1::CompilerReport report;
};

// A search is asked for configs and told results. It is seeded, does no I/O and runs nothing. The
// caller enforces budgets of configs and seconds.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // Up to `count` valid configs that are worth building next, best first, and unlike each other.
  // None was proposed or told before. Empty once the strategy has no more.
  virtual std::vector<kernels::Config> propose(size_t count) = 0;

  // The index of the candidate to benchmark next, among proposed ones that have not been told.
  // `ready` is not empty.
  virtual size_t pick(std::span<const Candidate> /*ready*/) { return 0; }

  // The caller will benchmark this config, so that neither it nor its equal is to be proposed.
  virtual void reserve(const kernels::Config& config) = 0;

  // A result on this very task, whether or not its config was proposed.
  virtual void tell(const v1::Trial& trial) = 0;

  // As in v1::Prediction, from before any result. Absent if the strategy uses no model.
  virtual std::optional<double> score(const kernels::Config& config) const = 0;

  // Absent if the strategy cannot tell, or no config has worked yet.
  virtual std::optional<v1::Estimate> estimate() { return std::nullopt; }

  // For an automatic budget: whether little is left to gain.
  virtual bool is_satisfied() { return false; }
  // Whether the best so far is probably within 2% of the optimum, or there is no telling.
  virtual bool is_near_optimum() { return true; }
};

// Throws BadInput for an unknown name.
void check_strategy(const std::string& name);

// `related` holds stored timings of the task's family in other groups, such as those from before an
// edit, of other problems or of other devices. They guide the search but are never its answer.
// With `caller_times`, a parameter may matter even though the source and the launches ignore it.
// Throws BadInput for an unknown strategy or an empty space.
std::unique_ptr<Strategy> make_strategy(const v1::Search& search, const Model& model,
                                        const kernels::Task& task,
                                        std::span<const v1::Timings> related,
                                        bool caller_times = false);

}  // namespace shortlist::model
