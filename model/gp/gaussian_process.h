#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "model/cost_model/cost_model.h"
#include "model/gp/search_constants.h"

namespace shortlist::model {

// A prediction, and where its config lies in the space.
struct Forecast : Prediction {
  // From about 0 to 1. Configs that are near each other have like errors.
  std::vector<float> coordinates;
};

struct Observation {
  const Forecast* forecast = nullptr;
  double share = 0;
  // Variance beyond that of an ordinary timing.
  double extra_noise = 0;
};

// Beliefs about some configs' shares, given the observations.
class Posterior {
 public:
  double mean(size_t index) const;
  double deviation(size_t index) const;

  // Narrows the deviations as if the config had been timed, with that probability, and had met its
  // mean. This is what keeps a batch from being near copies.
  void expect_timing(size_t index, double probability);

  // The highest share among the configs, in each of `count` joint draws.
  std::vector<double> draw_maxima(size_t count, uint64_t seed) const;

 private:
  friend class GaussianProcess;
  struct Data;
  explicit Posterior(std::shared_ptr<Data> data) : data_(std::move(data)) {}
  std::shared_ptr<Data> data_;
};

// A Gaussian process over the errors of forecasts. Its cost grows with the cube of the
// observations, so give it about a hundred at most.
class GaussianProcess {
 public:
  // Where its hyperparameters start from, and are drawn back to.
  struct Prior {
    SearchConstants constants;
    // For each coordinate, how quickly errors become unlike along it.
    std::vector<float> rates;
  };

  explicit GaussianProcess(const Prior& prior);

  // Replaces the observations, and moves the hyperparameters towards the most probable ones.
  void fit(std::span<const Observation> observations);
  Posterior posterior(std::span<const Forecast* const> forecasts) const;

  struct Fit;

 private:
  std::shared_ptr<const Fit> fit_;
};

}  // namespace shortlist::model
