#pragma once

#include <sys/types.h>

#include <cstdint>

#include "server/base/request_context.h"

namespace shortlist::server {

// Times one step of a worker's, leaving out what is the machine's doing and not the step's.
class Watchdog {
 public:
  explicit Watchdog(pid_t process) : process_(process) {}

  // Call it about every kPollInterval.
  void look();

  // Without the time for which the worker, or the daemon with it, was stopped or suspended.
  Seconds running() const { return running_; }
  // Since the worker last used a core, without the time for which the daemon was suspended.
  Seconds idle() const { return idle_; }
  bool is_stopped() const { return is_stopped_; }
  uint64_t resident_bytes() const { return resident_bytes_; }

 private:
  pid_t process_;
  Clock::time_point last_look_ = Clock::now();
  Seconds running_{0};
  Seconds idle_{0};
  uint64_t ticks_ = 0;
  bool is_stopped_ = false;
  uint64_t resident_bytes_ = 0;
};

}  // namespace shortlist::server
