#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace shortlist::server {

struct DaemonOptions {
  // "unix:PATH". Empty means the home's socket.
  std::string listen;
  // "sqlite:PATH" or a path. Empty means the home's store.
  std::string store;
  // 0 leaves it to the cores and the device's memory.
  size_t workers = 0;
  bool retrain = true;
  // If set, the daemon is embedded: it serves this socket alone, and ends when stdin does.
  std::optional<int> connection;
};

// Serves until SIGINT or SIGTERM.
void run_daemon(const DaemonOptions& options);

// Trains on the shipped timings alone, and writes the model that ships with them.
void write_shipped_model(const std::string& file);

}  // namespace shortlist::server
