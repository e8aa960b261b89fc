#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/spec/task.h"
#include "model/features/analytical_model.h"
#include "model/features/source_table.h"

namespace shortlist::model {

// A look at a task through a small sample of its configs, the same in training and in prediction.
// It is safe to share among threads.
class FeatureExtractor {
 public:
  // What it may look at: the launch sizes, the rest of the spec too, or also the source.
  enum class Inputs { kGeometry, kSpec, kAll };

  explicit FeatureExtractor(kernels::Task task, Inputs inputs = Inputs::kAll);

  const kernels::Task& task() const { return task_; }
  std::span<const kernels::Point> sample() const { return sample_; }

  Workload workload(std::span<const kernels::Value> point) const;
  std::vector<Workload> workloads(std::span<const kernels::Point> points) const;
  // The task's space as it would be on `device`.
  SpaceSummary space(const v1::Device& device) const {
    return {device, footprint_bytes_, workloads_};
  }

 private:
  kernels::Task task_;
  Inputs inputs_;
  std::vector<kernels::Point> sample_;
  // Null for a spec whose hints already say what a config costs.
  std::shared_ptr<const SourceTable> source_;
  std::vector<Workload> workloads_;
  double footprint_bytes_;
};

}  // namespace shortlist::model
