#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/features/analytical_model.h"

namespace shortlist::model {

// A number that means the same for every kernel.
struct Feature {
  enum class Use {
    // By the general model and by each family's.
    kGeneral,
    // By families alone. The general model would use it to recognise kernels, not to compare
    // configs.
    kFamily,
    // From a GPU's counts: by the counted model, and by the families that have counts.
    kCounted,
    // By the model of Triton's kernels alone.
    kTiled
  };

  std::string_view name;
  std::string_view meaning;
  std::string_view unit;
  Use use;
  // NaN if it is missing.
  double (*compute)(const ConfigEstimates&);
  // Raise it when the feature comes to mean something else. A stored model that uses the old
  // meaning is then set aside, and the daemon trains a new one.
  uint32_t revision = 1;
  // For cross-validation, which leaves out one topic at a time.
  std::string_view topic;

  double value(const ConfigEstimates& estimates) const {
    return use == Use::kCounted && !estimates.time.is_known() ? kernels::kUnknown
                                                              : compute(estimates);
  }
};

// A booster's columns.
using FeatureList = std::vector<const Feature*>;

// All but the tiled ones.
const FeatureList& features();
// The columns of each kind of booster.
const FeatureList& general_features();
const FeatureList& counted_features();
const FeatureList& tiled_features();
const FeatureList& family_features(bool has_counts);
// Null if there is none of that name.
const Feature* find_feature(std::string_view name);

// A value as XGBoost takes it: one that is not finite is missing.
float to_cell(double value);
void append_cells(const FeatureList& wanted, const ConfigEstimates& estimates,
                  std::vector<float>& cells);

}  // namespace shortlist::model
