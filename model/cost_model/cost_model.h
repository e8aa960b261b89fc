#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/gp/gp_embedding.h"
#include "model/gp/gaussian_process.h"
#include "model/cost_model/model_state.h"
#include "model/features/feature_extractor.h"

namespace shortlist::model {

// A model bound to a task: what the rules of thumb, the boosters and related timings together
// expect of each config. It is safe to share among threads.
class Forecaster {
 public:
  Forecaster(Model model, Survey survey, std::span<const v1::Timings> related);

  const Survey& survey() const { return survey_; }
  const kernels::Task& task() const { return survey_.task(); }
  // Null if the model has no timings of this kernel.
  const Family* family() const { return family_; }
  // How much of a forecast comes from the family's booster.
  double family_weight() const { return family_weight_; }

  // Good enough to tell the leaders of a space from the rest. It runs on the calling thread.
  std::vector<float> rough_shares(std::span<const kernels::Point> points) const;
  std::vector<Forecast> forecast(std::span<const kernels::Point> points) const;

  // How wrong the forecasts are likely to be.
  Process::Prior errors() const;
  // The fastest configs of the related timings that are valid here.
  const std::vector<kernels::Point>& related_leaders() const { return related_leaders_; }

 private:
  // The family's booster, asked about this task on some device.
  struct View {
    Frame frame;
    FamilyRows rows;
    // In the forecast, and among the doubts.
    double weight;
    double doubt;
  };
  // Timings of another group that the model has not learnt, as corrections to its forecasts.
  struct Precedent {
    Process process;
    double weight;
  };

  void add_views();
  void add_precedents(std::span<const v1::Timings> related);
  std::vector<float> general_shares(std::span<const Work> works, int most_trees) const;
  std::vector<float> view_shares(const View& view, std::span<const kernels::Point> points,
                                 std::span<const Work> works, std::span<const float> general,
                                 int most_trees) const;
  std::vector<Forecast> model_forecast(std::span<const kernels::Point> points) const;
  void apply_precedents(std::span<Forecast> forecasts) const;

  Model model_;
  Survey survey_;
  Frame frame_;
  Atlas atlas_;
  const Family* family_ = nullptr;
  double family_weight_ = 0;
  bool knows_device_ = false;
  // The task's own device comes first.
  std::vector<View> views_;
  std::vector<Precedent> precedents_;
  std::vector<kernels::Point> related_leaders_;
};

}  // namespace shortlist::model
