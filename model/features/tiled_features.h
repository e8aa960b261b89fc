#pragma once

#include <span>

#include "model/features/features.h"

namespace shortlist::model {

// The rows of the feature table that are for Triton's kernels.
std::span<const Feature> tiled_feature_table();

}  // namespace shortlist::model
