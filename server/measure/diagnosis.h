#pragma once

// What to tell a user whose configs fail.

#include <optional>
#include <string>

#include "kernels/spec/task.h"
#include "model/search/search_loop.h"

namespace shortlist::server {

using model::TrialsByConfig;

// A failed trial's config, status and message.
std::string describe(const v1::Trial& trial);

// For trials that all failed, the default config's among them.
std::string explain_failure(const kernels::Config& default_config, const TrialsByConfig& trials);

// If every config that was compared with the reference disagrees with it, says so.
std::optional<std::string> suspect_reference(const kernels::Task& task,
                                             const kernels::Config& default_config,
                                             const TrialsByConfig& trials);

}  // namespace shortlist::server
