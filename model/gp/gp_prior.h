#pragma once

#include <span>
#include <vector>

#include "model/cost_model/cost_model.h"
#include "model/gp/gaussian_process.h"
#include "model/gp/gp_embedding.h"

namespace shortlist::model {

// What a search believes before its first timing: the cost model's predictions, corrected by
// related timings that the model has not learnt yet. It is safe to share among threads.
class GpPrior {
 public:
  GpPrior(CostModel cost_model, std::span<const v1::Timings> related);

  const CostModel& cost_model() const { return cost_model_; }
  const kernels::Task& task() const { return cost_model_.task(); }

  std::vector<Forecast> forecast(std::span<const kernels::Point> points) const;
  // Those that suit what the model knows of this task.
  SearchConstants constants() const;
  GaussianProcess process(const SearchConstants& constants) const;
  // The fastest configs of the related timings that are valid here.
  const std::vector<kernels::Point>& related_leaders() const { return related_leaders_; }

 private:
  // The model's errors on another group's timings.
  struct Correction {
    GaussianProcess process;
    double weight;
  };

  void add_related(const v1::Timings& timings, double similarity);
  std::vector<Forecast> uncorrected(std::span<const kernels::Point> points,
                                    std::span<const Workload> workloads) const;
  void correct(std::span<Forecast> forecasts) const;

  CostModel cost_model_;
  GpEmbedding embedding_;
  std::vector<Correction> corrections_;
  std::vector<kernels::Point> related_leaders_;
};

}  // namespace shortlist::model
