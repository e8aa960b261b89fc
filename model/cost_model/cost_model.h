#pragma once

#include <array>
#include <span>
#include <vector>

#include "model/cost_model/model_state.h"
#include "model/features/feature_extractor.h"

namespace shortlist::model {

// A share is never predicted below this, so that ratios of shares stay finite.
inline constexpr float kLeastShare = 0.01F;

// What is expected of a config before any timing of its task.
struct Prediction {
  // Its speed over the optimum's.
  float share = 0;
  // How the share would change if each of several other opinions were right.
  std::vector<float> disagreements;
  // The share that it loses to each resource, by its counts. A kernel's timings show how far the
  // analytical model is off on each.
  std::array<float, kResourceCount> blame{};
  // See Workload.
  size_t plan_hash = 0;
  // False if it takes more local memory than the device has.
  bool can_run = true;
};

// A model bound to a task: what the analytical model and the boosters together expect of each
// config. It is safe to share among threads, and runs on the calling one.
class CostModel {
 public:
  CostModel(Model model, FeatureExtractor extractor);

  const FeatureExtractor& extractor() const { return extractor_; }
  const kernels::Task& task() const { return extractor_.task(); }
  const SpaceSummary& space() const { return space_; }
  // Null if the model has no timings of this kernel.
  const Family* family() const { return family_; }
  // How much of a prediction comes from the family's booster.
  double family_weight() const { return family_weight_; }
  // Whether the model has timings of this kernel on this device.
  bool knows_device() const { return knows_device_; }

  // Whether its predictions rest on the counts alone, with no timings of this kernel.
  bool goes_by_counts() const { return family_ == nullptr && !std::isnan(space_.least.total_us); }
  // The share that a built config is likely to have, over that before its compiler's report.
  double report_factor(const kernels::Point& point, const v1::CompilerReport& report) const;

  // Good enough to tell the leaders of a space from the rest.
  std::vector<float> rough_shares(std::span<const kernels::Point> points) const;
  std::vector<Prediction> predict(std::span<const kernels::Point> points,
                                  std::span<const Workload> workloads) const;

 private:
  // The family's booster, asked about this task on some device.
  struct DeviceView {
    SpaceSummary space;
    FamilyRows rows;
    // In the prediction, and among the disagreements.
    double weight;
    double disagreement;
    // To the task's device.
    double similarity = 1;
  };

  void add_views();
  // Null if the view speaks for itself.
  const DeviceView* stand_in(const DeviceView& view, const kernels::Point& point) const;
  bool needs_general() const;
  std::vector<float> view_shares(const DeviceView& view, std::span<const kernels::Point> points,
                                 std::span<const Workload> workloads,
                                 std::span<const float> general, int most_trees) const;

  Model model_;
  FeatureExtractor extractor_;
  SpaceSummary space_;
  // Without the source.
  SpaceSummary rough_space_;
  const Family* family_ = nullptr;
  double family_weight_ = 0;
  bool knows_device_ = false;
  // The task's own device comes first, and then the most similar.
  std::vector<DeviceView> views_;
};

}  // namespace shortlist::model
