#pragma once

#include <unistd.h>

#include <optional>
#include <string>

#include "client/transport/connection.h"

namespace shortlist::cli {

// The daemon that a command talks to: the one that is named, else the one running in the home, else
// an embedded one that ends with this object or with Ctrl-C. A process has one at most.
class Daemon {
 public:
  explicit Daemon(std::string server) : server_(std::move(server)) {}
  ~Daemon();
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  // Nothing is looked for or started until the first call. An embedded daemon writes to `log`.
  const client::Connection& connect(int log = STDERR_FILENO);
  // Whether connect() had to start one.
  bool is_embedded() const { return is_embedded_; }
  // Stops an embedded daemon, and returns its exit status. That of any other is 0.
  int disconnect();

 private:
  std::string server_;
  std::optional<client::Connection> connection_;
  bool is_embedded_ = false;
};

}  // namespace shortlist::cli
