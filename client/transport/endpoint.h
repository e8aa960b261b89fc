#pragma once

#include <chrono>
#include <optional>
#include <stop_token>
#include <string>

namespace shortlist::client {

// Where a daemon is, and the files that get a client in. Each is empty if it is not set.
struct Endpoint {
  std::string address;
  // The home and its socket, if no address is named.
  std::string home;
  std::string socket;
  std::string ca_file;
  std::string token_file;
  std::string cert_file;
  std::string key_file;
  // A shortlistd to start if no address is named and none listens in the home. It lasts as long as
  // this process.
  std::string daemon_program;
};

// At `requested` if it is not empty, else at SHORTLIST_SERVER, else in the home.
Endpoint find_endpoint(const std::string& requested = "");

// What ends a call early.
struct Bounds {
  // No deadline if `seconds` is absent.
  static Bounds within(std::optional<double> seconds, std::stop_token stop = {});

  std::optional<std::chrono::system_clock::time_point> deadline;
  std::stop_token stop;
};

}  // namespace shortlist::client
