#pragma once

#include <cmath>
#include <span>
#include <string_view>

#include "model/features/analytical_model.h"

namespace shortlist::model {

// A rule of thumb. Before any timing, a config's expected speed is the product of their factors.
struct Rule {
  // The feature that it is about, which is where an explanation puts its effect.
  std::string_view feature;
  // Up to about 1, or NaN if the estimates do not say.
  double (*judge)(const ConfigEstimates&);

  double factor(const ConfigEstimates& estimates) const {
    const double value = judge(estimates);
    return std::isfinite(value) && value > 0 ? value : 1;
  }
};

std::span<const Rule> rules();

}  // namespace shortlist::model
