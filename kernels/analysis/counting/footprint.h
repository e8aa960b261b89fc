#pragma once

#include <boost/container/small_vector.hpp>

namespace shortlist::kernels::analysis {

// The bytes that an access covers as it steps along several directions.
class Footprint {
 public:
  explicit Footprint(double element_bytes) : element_bytes_(element_bytes) {}

  void add(double stride_bytes, double steps);
  // Stretches it over a copy of itself that starts this much further on.
  void cover(double offset_bytes);

  // So many separate runs of adjacent bytes, each this long.
  struct Runs {
    double count = 1;
    double bytes = 0;
  };
  // Gaps of less than `granule_bytes` count as covered.
  Runs runs(double granule_bytes = 0) const;
  // As whole granules.
  double bytes(double granule_bytes) const;

 private:
  struct Dimension {
    double stride;
    double steps;
    // How far copies reach beyond the steps.
    double overhang = 0;
  };

  double element_bytes_;
  double element_overhang_ = 0;
  // By stride, the least first.
  boost::container::small_vector<Dimension, 12> dimensions_;
};

}  // namespace shortlist::kernels::analysis
