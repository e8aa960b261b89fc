#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/spec/task.h"
#include "model/features/analytical_model.h"

namespace shortlist::model {

// Works out the workloads of a task's configs. A small sample of them, the same in training and in
// prediction, stands for the whole space. It is safe to share among threads.
class FeatureExtractor {
 public:
  // What it may look at: the launch sizes, the rest of the spec too, or also the source.
  enum class Inputs { kGeometry, kSpec, kAll };

  explicit FeatureExtractor(kernels::Task task, Inputs inputs = Inputs::kAll);

  // Configs that differ in a parameter which the source does not name are then no longer taken for
  // the same plan. The code of a caller who times them may use it, for one.
  void distinguish_unnamed_parameters();

  bool reads_source() const { return analyser_.has_value(); }
  std::span<const Workload> sample_workloads() const { return workloads_; }
  const kernels::Task& task() const { return task_; }
  std::span<const kernels::Point> sample() const { return sample_; }

  Workload workload(std::span<const kernels::Value> point) const;
  // The same without the cost of reading the source.
  Workload rough_workload(std::span<const kernels::Value> point) const;
  // It reads sources on every core.
  std::vector<Workload> workloads(std::span<const kernels::Point> points) const;
  // The task's space as it would be on `device`.
  SpaceSummary space(const v1::Device& device) const {
    return {device, footprint_bytes_, workloads_};
  }

  // On its own device, from rough workloads.
  SpaceSummary rough_space() const;

 private:
  kernels::Task task_;
  Inputs inputs_;
  std::vector<kernels::Point> sample_;
  std::optional<kernels::SourceAnalyser> analyser_;
  std::vector<size_t> unnamed_axes_;
  std::vector<Workload> workloads_;
  double footprint_bytes_;
};

// False for a spec with no source, and for a built-in, whose hints and timings say enough.
bool is_worth_analysing(const v1::Spec& spec);

}  // namespace shortlist::model
