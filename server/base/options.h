#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/base/limits.h"

namespace shortlist::server {

// The daemon's flags, as `shortlistd --help` describes them.
struct DaemonOptions {
  std::vector<std::string> listen;
  // It is among `listen` too.
  std::string socket;
  std::string group;
  std::string tls_cert;
  std::string tls_key;
  std::string token_file;
  std::string client_ca;

  std::string store;
  size_t workers = 0;
  // Long enough for an app, or a person, to ask for the next tuning.
  Seconds most_idle{60};
  size_t max_queue = 32;
  std::vector<std::string> worker_env;
  Limits limits;
  double drain_seconds = 30;
  bool retrain = true;
  std::string metrics;
  std::string log_format = "text";

  // Between looks for a changed driver, and for a reason to retrain.
  double check_seconds = 60;
  // If set, the daemon is embedded: it serves this socket alone, and ends when stdin does.
  std::optional<int> connection;
  // If not empty, it only trains on the shipped timings, and writes the model here.
  std::string shipped_model_file;
};

// From the command line and, for what that leaves unsaid, the config file. It is absent if the
// command line asked only for help, which has been printed. Throws BadInput.
std::optional<DaemonOptions> read_options(int argc, const char* const* argv);

}  // namespace shortlist::server
