#pragma once

#include <optional>
#include <string>

#include "client/connection.h"

namespace shortlist::cli {

// The daemon that a command talks to: the one that is named, else the one running in the home, else
// an embedded one that ends with this object or with Ctrl-C. A process has one at most.
class Daemon {
 public:
  explicit Daemon(std::string server) : server_(std::move(server)) {}
  ~Daemon();
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  // Nothing is looked for or started until the first call.
  const client::Connection& connect();

 private:
  std::string server_;
  std::optional<client::Connection> connection_;
};

}  // namespace shortlist::cli
