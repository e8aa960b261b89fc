#pragma once

// Cross-validation on the corpus. Each fold holds out several fields, so that a kernel's near
// relatives go with it. Each function prints its table.

#include <optional>
#include <vector>

#include "model/training/training.h"

namespace shortlist::benchmark {

// The search's quality and its estimate's, as `suggest` and as `tune` would have them.
void score_corpus(const std::vector<model::GroupSource>& groups);
// What each topic of the features adds, and what more kernels do. A row takes a minute or two.
void ablate_features(const std::vector<model::GroupSource>& groups, std::optional<size_t> only_row);
// These print model::kCountedConstants: those of the search, and then those of its estimate.
void fit_search_constants(const std::vector<model::GroupSource>& groups);
void calibrate_estimate(const std::vector<model::GroupSource>& groups);

}  // namespace shortlist::benchmark
