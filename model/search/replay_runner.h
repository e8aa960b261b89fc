#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "model/search/search_loop.h"

namespace shortlist::model {

// Recorded trials that stand in for their device. Its clock adds up their compile and run times.
class ReplayRunner : public Runner {
 public:
  // It knows the configs of `recorded`, which must outlast it, and any other fails. With no compile
  // workers it is like the caller of `suggest`, who builds nothing ahead and shows no compiler's
  // report. With some, it is like `tune` on a GPU node.
  explicit ReplayRunner(const TrialsByConfig& recorded, size_t compile_workers = 0)
      : recorded_(recorded), workers_(compile_workers) {}

  size_t compile_workers() const override { return std::max<size_t>(workers_, 1); }
  bool has_idle_cores() const override { return workers_ > 0; }
  void start_build(const kernels::Config& config) override;
  void await_builds(const std::function<bool()>& is_over) override;
  std::optional<Candidate> built(const kernels::Config& config) const override;
  std::optional<v1::Trial> benchmark(const Request& request) override;
  double seconds() const override { return seconds_; }

  // What it has answered, in order.
  const std::vector<v1::Trial>& trials() const { return trials_; }

 private:
  v1::Trial trial_of(const kernels::Config& config) const;

  const TrialsByConfig& recorded_;
  size_t workers_;
  // When each build that has been started ends.
  std::map<kernels::Config, double> ends_;
  double seconds_ = 0;
  std::vector<v1::Trial> trials_;
};

}  // namespace shortlist::model
