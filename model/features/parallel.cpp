#include "model/features/parallel.h"

#include <omp.h>

#include <algorithm>
#include <exception>

namespace shortlist::model {
namespace {

thread_local int helper_holders = 0;

}  // namespace

HelperThreads::HelperThreads() { ++helper_holders; }

HelperThreads::~HelperThreads() {
  if (--helper_holders == 0) omp_pause_resource_all(omp_pause_soft);
}

void for_ranges(size_t count, const std::function<void(size_t, size_t)>& body, size_t range_size) {
  const size_t ranges = (count + range_size - 1) / range_size;
  if (ranges <= 1 || omp_in_parallel() != 0) {
    for (size_t begin = 0; begin < count; begin += range_size)
      body(begin, std::min(count, begin + range_size));
    return;
  }
  const HelperThreads helpers;
  std::exception_ptr failure;
#pragma omp parallel for schedule(dynamic) num_threads(std::min<size_t>(ranges, core_count()))
  for (size_t range = 0; range < ranges; ++range) {
    // XGBoost 3 opens no region for one thread, yet picks its buffer by the thread's number.
#pragma omp parallel num_threads(1)
    try {
      body(range * range_size, std::min(count, (range + 1) * range_size));
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

CoreLimit::CoreLimit(int cores) : before_(omp_get_max_threads()) {
  if (cores > 0) omp_set_num_threads(cores);
}

CoreLimit::~CoreLimit() { omp_set_num_threads(before_); }

// More threads than this cost more to start than they save.
int core_count() { return std::min(omp_get_max_threads(), 16); }

}  // namespace shortlist::model
