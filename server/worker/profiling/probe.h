#pragma once

#include "server/worker/backend.h"
#include "shortlist/v1/device.pb.h"

namespace shortlist::worker {

// Measures the bandwidth, the FLOP rate, the cache size and the launch cost, in about a second.
// Only those fields are set.
v1::Device probe(const Context& context);

}  // namespace shortlist::worker
