#include "client/opencl/released_memory.h"

#include <atomic>
#include <mutex>
#include <unordered_set>

namespace shortlist::client::opencl {
namespace {

std::atomic<uint64_t> releases = 0;

// A callback cannot be taken back, so each memory gets only one.
class Watched {
 public:
  static Watched& all() {
    // Never destroyed, since memories may be released later still.
    static auto* const watched = new Watched();
    return *watched;
  }

  bool add(cl_mem memory) {
    const std::lock_guard lock(mutex_);
    return memories_.insert(memory).second;
  }
  void remove(cl_mem memory) {
    const std::lock_guard lock(mutex_);
    memories_.erase(memory);
    ++releases;
  }

 private:
  std::mutex mutex_;
  std::unordered_set<cl_mem> memories_;
};

void CL_CALLBACK on_release(cl_mem memory, void* /*data*/) { Watched::all().remove(memory); }

}  // namespace

bool watch_release(cl_mem memory) {
  // The lock is not held in the driver, which may hold one of its own in a callback.
  if (!Watched::all().add(memory)) return true;
  if (clSetMemObjectDestructorCallback(memory, on_release, nullptr) == CL_SUCCESS) return true;
  Watched::all().remove(memory);
  return false;
}

uint64_t count_releases() { return releases; }

}  // namespace shortlist::client::opencl
