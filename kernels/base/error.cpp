#include "kernels/base/error.h"

#include <fmt/core.h>

#include <cmath>

namespace shortlist::kernels {

void check_positive(double value, const char* what) {
  if (!std::isfinite(value) || value <= 0) {
    throw BadInput(fmt::format("{} must be above 0, not {}", what, value));
  }
}

}  // namespace shortlist::kernels
