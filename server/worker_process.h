#pragma once

#include <sys/types.h>

#include <optional>
#include <stdexcept>
#include <string>

#include "kernels/posix.h"
#include "server/caller.h"
#include "server/worker/worker.pb.h"

namespace shortlist::server {

using kernels::Descriptor;
using kernels::program_folder;
using kernels::throw_errno;
using kernels::try_lock;

// What one config may take.
struct Limits {
  Seconds compile{60};
  // For each run.
  Seconds trial{10};
};

// A worker died, or was killed for taking too long.
class WorkerLost : public std::runtime_error {
 public:
  WorkerLost(v1::Trial::Status lost_as, worker::Step lost_in, const std::string& message)
      : std::runtime_error(message), status(lost_as), step(std::move(lost_in)) {}

  v1::Trial::Status status;
  worker::Step step;
};

// One worker process, which starts when it is first needed and again after it has been stopped.
class WorkerProcess {
 public:
  // With a device's index, each process opens that device first.
  explicit WorkerProcess(std::optional<uint32_t> device) : device_(device) {}
  ~WorkerProcess() { stop(); }
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  // Throws WorkerLost, Cancelled or the worker's own error, and then the process is stopped.
  worker::Response call(const worker::Request& request, const Limits& limits, const Caller& caller);

  bool is_running() const { return process_ > 0; }
  // Returns its wait status.
  int stop();

 private:
  void start(const Caller& caller);
  worker::Response exchange(const worker::Request& request, const Limits& limits,
                            const Caller& caller);

  std::optional<uint32_t> device_;
  pid_t process_ = 0;
  Descriptor socket_;
};

}  // namespace shortlist::server
