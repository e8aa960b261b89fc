#pragma once

#include <cstdint>
#include <vector>

#include "model/model.h"
#include "server/bench.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// Times each task's sweep, less the configs that have a trial, and returns how many it added.
uint64_t collect(const v1::CollectRequest& request, const std::vector<kernels::Task>& tasks,
                 const model::Model& model, Device& device, datasets::Store& store,
                 const Blobs& blobs, const Limits& limits, const Caller& caller);

}  // namespace shortlist::server
