#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "kernels/analysis/source_features.h"

namespace shortlist::model {

// Source features for every config of a task. Analysis is too dear for more than a few dozen, so
// the others come from a power law in the parameters that is fitted to those.
class SourceTable {
 public:
  SourceTable(const kernels::Task& task, std::span<const kernels::Point> sample);

  kernels::SourceFeatures features(std::span<const kernels::Value> point) const;

 private:
  // A numeric parameter's logarithm or, with a word, whether the parameter has that value.
  struct Term {
    size_t axis = 0;
    kernels::Value word;
  };
  struct Law {
    double kernels::SourceFeatures::* feature = nullptr;
    // The intercept, then one for each term.
    std::vector<double> weights;
    double least = 0;
    double most = 0;
  };

  std::vector<double> terms_of(std::span<const kernels::Value> point) const;
  void fit(double kernels::SourceFeatures::* feature);

  std::map<kernels::Point, kernels::SourceFeatures> analysed_;
  std::vector<Term> terms_;
  std::vector<Law> laws_;
  kernels::Pattern pattern_ = kernels::Pattern::kUnknown;
};

}  // namespace shortlist::model
