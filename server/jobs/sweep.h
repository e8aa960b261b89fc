#pragma once

#include <vector>

#include "kernels/spec/task.h"
#include "model/cost_model/model.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// For each task, the configs of the request's shard of its sweep. Tasks get the same configs in the
// same order as far as those are valid for them, so that one build serves many. Unless it is
// guided, a sweep depends only on the space and the seed, and a larger one holds the smaller.
std::vector<std::vector<kernels::Config>> plan_sweeps(const v1::CollectRequest& request,
                                                      const std::vector<kernels::Task>& tasks,
                                                      const model::Model& model);

}  // namespace shortlist::server
