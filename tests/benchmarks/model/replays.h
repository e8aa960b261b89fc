#pragma once

// Searches replayed on measured groups. Each prints its table.

#include <vector>

#include "model/training/training.h"

namespace shortlist::benchmark {

// Whether tuning and retraining, with no collecting, improve predictions for new problems.
void rounds(const std::vector<model::GroupSource>& groups);
// With each kernel held out in turn, and then problems: the estimate's calibration, the automatic
// budget and the other strategies.
void searches(const std::vector<model::GroupSource>& groups);

}  // namespace shortlist::benchmark
