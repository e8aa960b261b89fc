#pragma once

#include <vector>

#include "kernels/analysis/interpreter/trace.h"

namespace shortlist::kernels::analysis {

// A trace's loops as an optimising compiler would leave them.
class LoopNest {
 public:
  // The trace must outlast it.
  explicit LoopNest(const Trace& trace);

  const Loop& operator[](int loop) const { return loops_[loop]; }
  int size() const { return static_cast<int>(loops_.size()); }
  int parent(int loop) const { return loops_[loop].site.loop; }

  // The copies of its body in the code.
  double copies(int loop) const { return shapes_[loop].copies; }
  // Whether no loop is left of it.
  bool is_flat(int loop) const { return shapes_[loop].is_flat; }
  bool has_barrier(int loop) const { return shapes_[loop].has_barrier; }
  // Whether every loop among these directions, from this one outwards, is flat.
  bool are_flat(int loop, Directions directions) const;
  double code_size() const { return shapes_[0].size; }

  // How often the mean subgroup, and the busiest, passes a site as the source is written.
  double mean_runs(const Site& site) const { return site.mean * shapes_[site.loop].mean_passes; }
  double most_runs(const Site& site) const { return site.most * shapes_[site.loop].most_passes; }

  // The share of those runs that is left once the compiler has folded and hoisted what it can.
  double kept_share(const Operation& operation) const;

 private:
  struct Shape {
    double mean_passes = 1;
    double most_passes = 1;
    // Of one copy of the body, in instructions.
    double size = 0;
    double copies = 1;
    bool is_flat = false;
    bool has_barrier = false;
    bool has_inner_loop = false;
    bool indexes_private_array = false;
  };

  void unroll(int loop);

  const std::vector<Loop>& loops_;
  std::vector<Shape> shapes_;
};

}  // namespace shortlist::kernels::analysis
