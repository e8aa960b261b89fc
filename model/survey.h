#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/task.h"
#include "model/facts.h"

namespace shortlist::model {

// A look at a task through a small sample of its configs, the same in training and in prediction.
// It is safe to share among threads.
class Survey {
 public:
  explicit Survey(kernels::Task task, bool use_source = true);

  const kernels::Task& task() const { return task_; }
  std::span<const kernels::Point> sample() const { return sample_; }

  Work work(std::span<const kernels::Value> point) const;
  // The task's space as it would be on `device`.
  Frame frame(const v1::Device& device) const { return {device, footprint_bytes_, works_}; }

 private:
  kernels::Task task_;
  std::vector<kernels::Point> sample_;
  std::vector<Work> works_;
  double footprint_bytes_;
};

}  // namespace shortlist::model
