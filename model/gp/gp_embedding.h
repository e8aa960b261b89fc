#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/features/feature_extractor.h"
#include "model/gp/search_constants.h"

namespace shortlist::model {

// Gives each config of a task its coordinates, as in Forecast: some for its parameters, and some
// for what they amount to on the device.
class GpEmbedding {
 public:
  GpEmbedding(const FeatureExtractor& extractor, const SpaceSummary& space);

  std::vector<float> coordinates(std::span<const kernels::Value> point,
                                 const ConfigEstimates& estimates) const;
  // As in GaussianProcess::Prior.
  std::vector<float> rates(const SearchConstants& constants) const;

 private:
  using Measure = std::function<double(std::span<const kernels::Value>, const ConfigEstimates&)>;

  void add_axis(size_t index, const kernels::Axis& axis);
  void add(Measure measure, double weight, double SearchConstants::* factor = nullptr);

  std::vector<Measure> measures_;
  std::vector<std::pair<double, double SearchConstants::*>> weights_;
};

}  // namespace shortlist::model
