#pragma once

// From what a request says to what it means. Each of these throws BadInput.

#include <vector>

#include "kernels/spec/task.h"
#include "server/base/limits.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// For a task that is to be run. It must be OpenCL, and its buffers must fit the device. This
// allocates nothing.
kernels::Task make_runnable_task(const v1::Target& target, const v1::Device& device);

// One for each distinct problem.
std::vector<kernels::Task> make_runnable_tasks(const v1::CollectRequest& request,
                                               const v1::Device& device);

Limits make_limits(const v1::Limits& asked, Limits defaults);

}  // namespace shortlist::server
