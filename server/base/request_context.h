#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

namespace shortlist::server {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// How often a wait looks whether it is still wanted.
inline constexpr std::chrono::milliseconds kPollInterval{20};

// A job ended for a reason that lies with its caller, so another caller's might succeed.
class Unfinished : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Cancelled : public Unfinished {
 public:
  Cancelled() : Unfinished("the request was cancelled") {}
};

// The caller's deadline is about to pass, or the daemon is about to stop.
class Late : public Unfinished {
 public:
  Late() : Unfinished("the request ran out of time") {}
};

// A queue is full.
class Busy : public Unfinished {
  using Unfinished::Unfinished;
};

// Whom a long job works for. The defaults suit a job that nobody watches.
struct RequestContext {
  std::function<bool()> is_gone = [] { return false; };
  std::function<void(const std::string& stage, size_t done, size_t total)> progress =
      [](auto&&...) {};
  std::function<void(const std::string& text)> note = [](const std::string&) {};
  // It may move nearer while the job runs.
  std::function<Clock::time_point()> deadline = [] { return Clock::time_point::max(); };
  // Jobs with the same name share one client's turns.
  std::string client;

  void check() const {
    if (is_gone()) throw Cancelled();
    if (Clock::now() > deadline()) throw Late();
  }

  // Sleeps until `is_ready`.
  void poll(const std::function<bool()>& is_ready,
            std::chrono::milliseconds interval = kPollInterval) const {
    for (; !is_ready(); std::this_thread::sleep_for(interval)) check();
  }
};

}  // namespace shortlist::server
