#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/cost_model/booster.h"
#include "model/cost_model/model.h"
#include "model/features/features.h"

namespace shortlist::model {

// Every booster predicts a config's share: the best time in its group over its own, 0 for a
// failure.

// The columns of a family's booster: these, and the device's name.
struct FamilyColumns {
  FeatureList features;
  std::vector<std::string> axes;
  std::vector<std::string> problem_keys;

  size_t size() const;
  bool has_every_feature() const {
    return features == family_features(true) || features == family_features(false);
  }
};

// Writes the rows of one task, as it would be on one device, for a family's booster.
class FamilyRows {
 public:
  FamilyRows(const FamilyColumns& columns, const kernels::Task& task, const v1::Device& device);

  void append(const ConfigEstimates& estimates, std::span<const kernels::Value> point,
              std::vector<float>& cells) const;

 private:
  FeatureList features_;
  // For each axis column, its place in a point.
  std::vector<std::optional<size_t>> axes_;
  std::vector<float> constants_;
};

// What has been learnt about one kernel.
struct Family {
  // It adds to family_base().
  Booster booster;
  FamilyColumns columns;
  // Those that it has timings from.
  std::vector<v1::Device> devices;
  // The fingerprints of the groups that it was trained on, sorted.
  std::vector<uint64_t> groups;
  // Near 1 with few timings and near 0 with many.
  double prior_weight = 1;
  // By a device's name, the named variants that it has trials of. Older model files have none.
  std::map<std::string, std::set<std::string>> variants;

  // Whether the device is among `variants`, and has no trial of this one.
  bool lacks_variant(const std::string& device, const kernels::Value& variant) const;
};

// What has been learnt about kernels in general.
struct General {
  // It adds to analytical_share(), scaled by the weight, which grows with the kernels that it has
  // seen.
  Booster booster;
  FeatureList features;
  double weight = 0;
  // How many pairs of a kernel and a device it learnt from.
  uint32_t pairs = 0;
  std::set<std::string> devices;
};

inline bool has_columns(const std::optional<General>& general, const FeatureList& features) {
  return general && general->features == features;
}

struct Model::State {
  v1::ModelInfo info;
  // For the configs that have a GPU's counts, for Triton's, and for all others.
  std::optional<General> counted;
  std::optional<General> tiled;
  std::optional<General> general;
  // By family id.
  std::map<std::string, Family> families;
};

// Configs that break no rule of thumb reach about this share.
inline constexpr double kShareByRules = 0.7;
// The analytically fastest config of a sample reaches about this one.
inline constexpr double kShareByCounts = 0.85;

// What is expected of a config with no booster.
double analytical_share(const ConfigEstimates& estimates);

// With `ask` false, by the analytical model alone. `most_trees` is as in Booster::predict().
std::vector<float> general_shares(const Model::State& state, const SpaceSummary& space,
                                  std::span<const Workload> workloads, bool ask,
                                  int most_trees = 0);

// With a prior weight under this, a family builds on the rules of thumb alone.
inline constexpr double kLeastPrior = 0.1;

inline double family_base(double prior_weight, double general_share) {
  // About the mean share of random configs, which leaves the trees the least to learn.
  constexpr double kUsualShare = 0.4;
  return std::lerp(kUsualShare, general_share, prior_weight);
}

// Whether a trial says anything about its config: it failed, or has a time that can be trusted.
bool is_informative(const v1::Trial& trial);
// It changes when the group gains a trial.
uint64_t fingerprint(const v1::Timings& timings);

}  // namespace shortlist::model
