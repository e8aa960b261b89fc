#pragma once

#include "model/training/training_set.h"

namespace shortlist::model {

// A model of these groups. It takes over each of `earlier`'s boosters that they would not change,
// or hardly.
Model::State fit_model(const Groups& infos, const Model::State& earlier,
                       FeatureExtractor::Inputs inputs, const TrainingOptions& options);

// The same from nothing, but with only the boosters that `wanted` need.
Model::State fit_for(const Groups& wanted, const Groups& infos, FeatureExtractor::Inputs inputs,
                     const TrainingOptions& options,
                     const FeatureList& counted_columns = counted_features());

}  // namespace shortlist::model
