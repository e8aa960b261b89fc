#pragma once

// How far an output may be from the expected one where its spec does not say.
// docs/verification.md gives the rules with examples.

#include <vector>

#include "server/worker/contents.h"

namespace shortlist::worker {

double default_relative_tolerance(const kernels::ElementType& type);

// How large a floating-point input's middling and high values are, zeros and sentinels aside.
std::vector<double> typical_magnitudes(const Components& input);
std::vector<double> typical_magnitudes(const Contents& input);

// A sum that cancels to near 0 still carries the rounding errors of its terms, so a relative bound
// alone would refuse it. This estimates those errors from the expected values.
class AbsoluteTolerance {
 public:
  // How many components on each side of one `at` reads. One side then lies within its row, if rows
  // are twice as long.
  static constexpr size_t kNeighbours = 64;

  // `operands` holds the typical magnitudes of the inputs. With none, the bound is `relative` times
  // the output's scale, and nothing is allowed for the inputs' rounding.
  AbsoluteTolerance(const Contents& expected, double relative, std::vector<double> operands);

  double everywhere() const { return everywhere_; }
  // It is larger where the component's neighbours are. This takes microseconds, so it is for
  // components that have failed the other bound. `expected` may be a part that has the neighbours.
  double at(const Components& expected, size_t component) const;

 private:
  double noise_ceiling(const std::vector<double>& values, double peak) const;
  double grid_allowance(const std::vector<double>& values) const;

  double relative_;
  double epsilon_;
  std::vector<double> operands_;
  // Values below this are rounding noise. It is 0 if the output shows none.
  double noise_ = 0;
  double everywhere_ = 0;
};

}  // namespace shortlist::worker
