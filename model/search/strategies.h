#pragma once

#include <memory>

#include "model/search/candidate_set.h"
#include "model/search/strategy.h"

namespace shortlist::model {

// A strategy that draws on the candidates' forecasts.
class ModelStrategy : public Strategy {
 public:
  explicit ModelStrategy(CandidateSet candidates) : candidates_(std::move(candidates)) {}

  void reserve(const kernels::Config& config) override {
    candidates_.exclude(candidates_.task().point(config));
  }

  std::optional<double> score(const kernels::Config& config) const override {
    return candidates_.score(candidates_.task().point(config));
  }

 protected:
  // Closes the entry.
  kernels::Config hand_out(size_t index) {
    candidates_.close(index);
    return candidates_.task().config(candidates_[index].point);
  }
  CandidateSet& candidates() { return candidates_; }

 private:
  CandidateSet candidates_;
};

// Expected improvement under a Gaussian process over the forecasts' errors.
std::unique_ptr<Strategy> make_guided(const v1::Search& search, CandidateSet candidates,
                                      const std::optional<SearchConstants>& constants = {});
// The forecasts' order, whatever the timings say.
std::unique_ptr<Strategy> make_top_k(CandidateSet candidates);
// One group of parameters at a time, with the others as in the best config so far.
std::unique_ptr<Strategy> make_grouped(const v1::Search& search, CandidateSet candidates);

}  // namespace shortlist::model
