#pragma once

#include <sys/types.h>

#include <atomic>
#include <future>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/base/posix.h"
#include "server/base/limits.h"
#include "server/worker/worker.pb.h"

namespace shortlist::server {

// A worker died, or was killed for passing a limit.
class WorkerLost : public std::runtime_error {
 public:
  WorkerLost(v1::Trial::Status status, worker::Step lost_in, const std::string& message,
             const std::optional<v1::Limit>& exceeded = std::nullopt);

  // How the config that is to blame has failed.
  v1::Trial trial;
  worker::Step step;
};

// A worker stopped answering, and no config is to blame.
class WorkerFrozen : public std::runtime_error {
 public:
  WorkerFrozen()
      : std::runtime_error(
            "a worker stopped answering, and so did its replacement; the driver may be hung") {}
};

// A new worker found another device or driver than the one that it was to open.
class DriverChanged : public std::runtime_error {
 public:
  DriverChanged() : std::runtime_error("the device or its driver has changed: ask again") {}
};

// One worker process, which starts when it is first needed and again after it has been stopped.
// Threads that share it take turns.
class WorkerProcess {
 public:
  struct Setup {
    // As spawn_worker takes them.
    std::vector<std::string> passed_on;
    // Each process opens it first.
    std::optional<v1::Device> device;
    bool compiles = false;
    // The device admits one process at a time.
    bool is_exclusive = false;
  };

  explicit WorkerProcess(Setup setup) : setup_(std::move(setup)) {}
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  // Throws WorkerLost, WorkerFrozen, what the caller's check does or the worker's own error, and
  // then the process is stopped. A crash, a freeze or a lost context gets a second try, unless the
  // request is a measurement, which needs the buffers that went with the process.
  worker::Response call(const worker::Request& request, const Limits& limits,
                        const RequestContext& caller);
  // Has a running worker free its buffers, and does not wait.
  void release();

  bool is_running() const { return process_ > 0; }
  // Kills it, and does not wait: a driver can take long to let go.
  void stop();
  // Returns once the device is free for another process.
  void stop_and_wait();
  // It differs for each process that has been started, and is 0 while none runs.
  pid_t process() const { return process_; }

 private:
  worker::Response attempt(const worker::Request& request, const Limits& limits,
                           const RequestContext& caller);
  void start(const RequestContext& caller);
  worker::Response exchange(const worker::Request& request, const Limits& limits,
                            const RequestContext& caller);
  std::optional<int> await_end(const RequestContext& caller);

  Setup setup_;
  std::recursive_mutex mutex_;
  std::atomic<pid_t> process_ = 0;
  kernels::Descriptor socket_;
  // The wait status of the process that was stopped last.
  std::future<int> end_;
};

}  // namespace shortlist::server
