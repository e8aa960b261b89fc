#pragma once

// What one memory instruction costs a subgroup, from its lanes' addresses.

#include <boost/container/static_vector.hpp>
#include <cstdint>

#include "kernels/analysis/counting/launch_counts.h"
#include "kernels/analysis/interpreter/trace.h"

namespace shortlist::kernels::analysis {

class SubgroupAccess {
 public:
  // Each active lane moves `bytes`, from `shift` bytes after its address.
  SubgroupAccess(const MemoryOperation& operation, const MemoryLayout& layout, double bytes,
                 double shift = 0);

  double lanes() const { return static_cast<double>(addresses_.size()); }
  // The distinct aligned blocks of this size that it touches.
  double blocks(int block_bytes) const;
  // The most distinct words in one bank. Lanes that read the same word share a pass.
  double bank_passes(int banks) const;
  // The most lanes in one bank. Atomic operations on the same word take turns.
  double atomic_passes(int banks) const;
  bool is_aligned(double bytes) const;

 private:
  // Calls `visit` for each distinct block.
  template <typename Visit>
  void for_blocks(int block_bytes, Visit visit) const;

  // Sorted.
  boost::container::static_vector<int64_t, kSampledLanes> addresses_;
  int64_t bytes_;
};

}  // namespace shortlist::kernels::analysis
