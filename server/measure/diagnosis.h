#pragma once

// What to tell a user whose configs fail.

#include <string>

#include "kernels/spec/task.h"
#include "model/search/search_loop.h"

namespace shortlist::server {

using model::TrialsByConfig;

// A failed trial's config, status and message.
std::string describe(const v1::Trial& trial);

// Whether a full disk or an unwritable cache could make a sound config fail so: it crashed, or did
// not compile and the compiler points at no line.
bool may_be_machines_fault(const v1::Trial& trial);

// For trials that all failed, the default config's among them. If they disagree with the spec's own
// reference, it says that this is the suspect.
std::string explain_failure(const kernels::Task& task, const kernels::Config& default_config,
                            const TrialsByConfig& trials);

}  // namespace shortlist::server
