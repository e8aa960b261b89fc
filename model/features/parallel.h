#pragma once

#include <cstddef>
#include <functional>

namespace shortlist::model {

// While one lives, OpenMP may keep this thread's helpers. They spin when they are idle, which would
// disturb timings on a CPU device, so they end with the outermost one.
class HelperThreads {
 public:
  HelperThreads();
  HelperThreads(const HelperThreads&) = delete;
  HelperThreads& operator=(const HelperThreads&) = delete;
  ~HelperThreads();
};

// Enough rows to pay for a call to XGBoost.
inline constexpr size_t kBoosterRange = 256;

// Calls `body` on consecutive ranges that cover [0, count), on every core if there is enough to do.
// An exception from `body` is passed on.
void for_ranges(size_t count, const std::function<void(size_t begin, size_t end)>& body,
                size_t range_size = kBoosterRange);

int core_count();

// While one lives, this thread's parallel work uses at most so many cores, or all with 0.
class CoreLimit {
 public:
  explicit CoreLimit(int cores);
  CoreLimit(const CoreLimit&) = delete;
  CoreLimit& operator=(const CoreLimit&) = delete;
  ~CoreLimit();

 private:
  // A new thread may share its parent's core for longer than one short loop takes.
  HelperThreads helpers_;
  int before_;
};

}  // namespace shortlist::model
