#pragma once

#include <string>

namespace shortlist::worker {

// What to tell a user when one of Shortlist's own kernels fails to build, with this log.
inline std::string why_nothing_builds(const std::string& log) {
  return "the driver cannot build even a trivial kernel, so no config is to blame. Check that its "
         "cache folder (POCL_CACHE_DIR, CUDA_CACHE_PATH or ~/.cache) and TMPDIR are writable, and "
         "that their disk has room. It said: " +
         log;
}

}  // namespace shortlist::worker
