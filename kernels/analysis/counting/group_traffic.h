#pragma once

#include <span>
#include <vector>

#include "kernels/analysis/counting/footprint.h"
#include "kernels/analysis/counting/launch_counts.h"
#include "kernels/analysis/interpreter/trace.h"

namespace shortlist::kernels::analysis {

// The distinct global memory that a work-group touches. What it is given must outlast it.
class GroupTraffic {
 public:
  GroupTraffic(const Trace& trace, const Launch& launch, std::span<const double> argument_bytes,
               const MemoryLayout& layout)
      : trace_(trace), launch_(launch), argument_bytes_(argument_bytes), layout_(layout) {}

  // Infinite if it is not known.
  double buffer_bytes(int object) const;

  // A loop whose length is data, such as one over a sparse row, is taken to be as long as it must
  // be for the launch to read its buffer once.
  void infer_trips(std::vector<Loop>& loops) const;

  // `sector_bytes` is what the group's instructions there ask for, with all repeats.
  void add(const MemoryOperation& access, double sector_bytes);
  void count(LaunchCounts& counts);

 private:
  // Accesses to one buffer that step alike, such as the points of a stencil.
  struct Cluster {
    const MemoryOperation* first;
    Footprint all;
    Footprint one_pass;
    double separate_lines = 0;
    double separate_bytes = 0;
    double separate_pass_bytes = 0;
    double sector_bytes = 0;
    std::vector<double> addresses;
  };

  Footprint in_one_pass(const MemoryOperation& access) const;
  Footprint in_all_passes(const MemoryOperation& access, int except_loop = 0) const;

  const Trace& trace_;
  const Launch& launch_;
  std::span<const double> argument_bytes_;
  const MemoryLayout& layout_;
  std::vector<Cluster> clusters_;
};

}  // namespace shortlist::kernels::analysis
