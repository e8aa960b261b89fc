#include "kernels/analysis/counting/footprint.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace shortlist::kernels::analysis {

void Footprint::add(double stride_bytes, double steps) {
  const double stride = std::abs(stride_bytes);
  if (!(stride > 0 && steps > 1)) return;
  dimensions_.insert(std::ranges::upper_bound(dimensions_, stride, {}, &Dimension::stride),
                     {stride, steps});
}

void Footprint::cover(double offset_bytes) {
  for (Dimension& dimension : dimensions_ | std::views::reverse) {
    const double steps = std::round(offset_bytes / dimension.stride);
    dimension.overhang = std::max(dimension.overhang, std::abs(steps));
    offset_bytes -= steps * dimension.stride;
  }
  element_overhang_ = std::max(element_overhang_, std::abs(offset_bytes));
}

Footprint::Runs Footprint::runs(double granule_bytes) const {
  Runs runs{1, element_bytes_ + element_overhang_};
  // The rows that the runs so far lie on, which a later direction may step along too.
  double row_stride = 0;
  double rows = 1;
  for (const auto& [stride, own_steps, overhang] : dimensions_) {
    const double steps = own_steps + overhang;
    if (row_stride == 0 && stride <= std::max(runs.bytes, granule_bytes)) {
      runs.bytes += stride * (steps - 1);
    } else if (row_stride > 0 && stride <= row_stride * rows &&
               std::fmod(stride, row_stride) == 0) {
      rows += stride / row_stride * (steps - 1);
    } else {
      runs.count *= rows;
      row_stride = stride;
      rows = steps;
    }
  }
  runs.count *= rows;
  return runs;
}

double Footprint::bytes(double granule_bytes) const {
  const Runs all = runs(granule_bytes);
  return all.count * std::ceil(all.bytes / granule_bytes) * granule_bytes;
}

}  // namespace shortlist::kernels::analysis
