#pragma once

#include <cstdint>

#include "server/base/request_context.h"

namespace shortlist::server {

// What one config may take.
struct Limits {
  Seconds compile{60};
  // For each run.
  Seconds trial{10};
  // A worker's resident memory, besides `buffer_bytes`.
  uint32_t memory_mib = 4096;
  // What a worker's copies of the problem's buffers need.
  uint64_t buffer_bytes = 0;
};

}  // namespace shortlist::server
