#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>

namespace shortlist::server {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// How often a wait looks whether it is still wanted.
inline constexpr std::chrono::milliseconds kPollInterval{20};

class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the request was cancelled") {}
};

// Whom a long job works for. The defaults suit a job that nobody watches.
struct Caller {
  std::function<bool()> is_gone = [] { return false; };
  std::function<void(const std::string& stage, size_t done, size_t total)> progress =
      [](auto&&...) {};
  std::function<void(const std::string& text)> note = [](const std::string&) {};

  void check() const {
    if (is_gone()) throw Cancelled();
  }
};

}  // namespace shortlist::server
