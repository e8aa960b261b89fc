#pragma once

#include <string>

#include "server/base/options.h"

namespace shortlist::server {

// Serves until SIGINT, or until SIGTERM and the end of the requests in flight.
void run_daemon(const DaemonOptions& options);

// Trains on the shipped timings alone, and writes the model that ships with them.
void write_shipped_model(const std::string& file);

}  // namespace shortlist::server
