#pragma once

#include <span>

#include "model/features/features.h"

namespace shortlist::model {

std::span<const Feature> counted_feature_table();

}  // namespace shortlist::model
