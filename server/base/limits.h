#pragma once

#include <cstdint>

#include "server/base/request_context.h"
#include "shortlist/v1/trial.pb.h"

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

  v1::Limit of_kind(v1::Limit::Kind kind) const {
    v1::Limit limit;
    limit.set_kind(kind);
    limit.set_value(kind == v1::Limit::COMPILE_SECONDS ? compile.count()
                    : kind == v1::Limit::TRIAL_SECONDS ? trial.count()
                                                       : memory_mib);
    return limit;
  }

  // Whether a config that exceeded this limit has more room under these.
  bool is_above(const v1::Limit& exceeded) const {
    return of_kind(exceeded.kind()).value() > exceeded.value();
  }

  // The same for a trial. Version 0.1 did not store the limit that one timed out by.
  bool may_mend(const v1::Trial& failure) const {
    return failure.has_exceeded() ? is_above(failure.exceeded())
                                  : failure.status() == v1::Trial::TIMED_OUT;
  }
};

}  // namespace shortlist::server
