#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/features/analytical_model.h"

namespace shortlist::model {

// Raise it with any change to what a feature or a rule computes. Older models are then refused.
inline constexpr uint32_t kFeatureSet = 1;

// A number that means the same for every kernel.
struct Feature {
  enum class Use {
    // By the general model and by each family's.
    kGeneral,
    // By families alone. The general model would use it to recognise kernels, not to compare
    // configs.
    kFamily
  };

  std::string_view name;
  std::string_view meaning;
  std::string_view unit;
  Use use;
  // NaN if it is missing.
  double (*value)(const Facts&);
};

// The general ones come first.
std::span<const Feature> features();
std::span<const Feature> general_features();

// A value as XGBoost takes it: one that is not finite is missing.
float to_cell(double value);
void append_cells(std::span<const Feature> wanted, const Facts& facts, std::vector<float>& cells);

}  // namespace shortlist::model
