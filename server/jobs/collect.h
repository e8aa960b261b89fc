#pragma once

#include <functional>
#include <vector>

#include "model/cost_model/model.h"
#include "server/measure/measurer.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

struct CollectJob {
  const v1::CollectRequest& request;
  std::vector<kernels::Task> tasks;
  Limits limits;
  // Once the device has been leased, it gives those that share the work.
  std::function<Device::Leases()> lease_others;
  std::function<void(const kernels::Task&, const v1::Trial&)> on_trial;
  std::function<void(const kernels::Task&, std::span<const std::string>)> on_doubts;
};

// Times each task's sweep, less the configs that have a trial, storing each trial as it ends.
void collect(const CollectJob& job, const model::Model& model, Device& device,
             datasets::Store& store, const BlobCache& blobs, const RequestContext& caller);

}  // namespace shortlist::server
