#pragma once

#include <memory>

#include "model/search/candidate_set.h"
#include "model/search/strategy.h"

namespace shortlist::model {

// A strategy that draws on a pool's forecasts.
class PoolStrategy : public Strategy {
 public:
  explicit PoolStrategy(Pool pool) : pool_(std::move(pool)) {}

  std::optional<double> score(const kernels::Config& config) const override {
    return pool_.score(pool_.task().point(config));
  }

 protected:
  // Closes the entry.
  kernels::Config hand_out(size_t index) {
    pool_.close(index);
    return pool_.task().config(pool_[index].point);
  }
  Pool& pool() { return pool_; }

 private:
  Pool pool_;
};

// Expected improvement under a Gaussian process over the forecasts' errors.
std::unique_ptr<Strategy> make_guided(const v1::Search& search, Pool pool);
// The forecasts' order, whatever the timings say.
std::unique_ptr<Strategy> make_top_k(Pool pool);
// One group of parameters at a time, with the others as in the best config so far.
std::unique_ptr<Strategy> make_grouped(const v1::Search& search, Pool pool);

}  // namespace shortlist::model
