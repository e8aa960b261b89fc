#include "model/features/parallel.h"

#include <omp.h>

#include <algorithm>
#include <exception>

namespace shortlist::model {

HelperThreads::~HelperThreads() { omp_pause_resource_all(omp_pause_soft); }

void for_ranges(size_t count, const std::function<void(size_t, size_t)>& body) {
  constexpr size_t kRange = 256;
  const size_t ranges = (count + kRange - 1) / kRange;
  if (ranges <= 1) {
    if (count > 0) body(0, count);
    return;
  }
  const HelperThreads helpers;
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(std::min<size_t>(ranges, core_count()))
  for (size_t range = 0; range < ranges; ++range) {
    try {
      body(range * kRange, std::min(count, (range + 1) * kRange));
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

// More threads than this cost more to start than they save.
int core_count() { return std::min(omp_get_max_threads(), 16); }

}  // namespace shortlist::model
