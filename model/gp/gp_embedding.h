#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/features/feature_extractor.h"

namespace shortlist::model {

// Gives each config of a task its place, as in Forecast: coordinates for its parameters, and for
// what they amount to on the device.
class GpEmbedding {
 public:
  GpEmbedding(const FeatureExtractor& extractor, const SpaceSummary& space);

  std::vector<float> coordinates(std::span<const kernels::Value> point,
                                 const ConfigEstimates& estimates) const;
  // As in GaussianProcess::Prior.
  const std::vector<float>& rates() const { return rates_; }

 private:
  using Measure = std::function<double(std::span<const kernels::Value>, const ConfigEstimates&)>;

  void add_axis(size_t index, const kernels::Axis& axis);
  void add(Measure measure, double weight);

  std::vector<Measure> measures_;
  std::vector<float> rates_;
};

}  // namespace shortlist::model
