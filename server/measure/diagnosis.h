#pragma once

// What to tell a user whose configs fail.

#include <string>

#include "kernels/spec/task.h"
#include "model/search/search_loop.h"

namespace shortlist::server {

using model::TrialsByConfig;

// A failed trial's config, status and message.
std::string describe(const v1::Trial& trial);

// For trials that all failed, the default config's among them. If they disagree with the spec's own
// reference, it says that this is the suspect.
std::string explain_failure(const kernels::Task& task, const kernels::Config& default_config,
                            const TrialsByConfig& trials);

}  // namespace shortlist::server
