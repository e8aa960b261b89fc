#pragma once

#include <stop_token>

#include "server/base/options.h"
#include "server/jobs/engine.h"

namespace shortlist::server {

// What a daemon does unasked: it warms up, and then looks out for changed drivers and retrains.
void work_in_background(Engine& engine, const DaemonOptions& options, const std::stop_token& stop);

}  // namespace shortlist::server
