#include "server/devices/worker_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "kernels/base/backend.h"
#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "server/devices/spawning.h"
#include "server/devices/watchdog.h"
#include "server/worker/channel.h"

namespace shortlist::server {
namespace {

using kernels::Descriptor;
using worker::Step;

// For work that no config is to blame for, such as opening a device or filling a buffer.
constexpr Seconds kOwnWork{600};
// Such work keeps a core busy, so a worker that uses none for this long is frozen.
constexpr Seconds kIdle{15};
// But a driver that is starting may wait for the kernel to bring up every GPU of a node.
constexpr Seconds kIdleAtStart{120};
// For a killed process to go. One that is stuck in its driver may never.
constexpr Seconds kDying{5};

// For a step that is a config's.
Seconds allowance(const Step& step, const worker::Request& request, const Limits& limits) {
  if (step.kind() == Step::COMPILE) return limits.compile;
  if (step.kind() == Step::RUNS) return limits.trial * step.runs();
  // What a driver has left to compile takes about as long as the build did.
  return limits.trial + Seconds(3e-3 * request.measure().plans(step.plan()).program().compile_ms());
}

WorkerLost timed_out(const Step& step, const Limits& limits) {
  if (step.kind() == Step::COMPILE) {
    return {
        v1::Trial::TIMED_OUT, step,
        fmt::format("it did not compile within {:g} s; raise --compile-timeout if it needs more",
                    limits.compile.count()),
        limits.of_kind(v1::Limit::COMPILE_SECONDS)};
  }
  return {v1::Trial::TIMED_OUT, step,
          fmt::format("it did not finish within {:g} s; raise --trial-timeout if it needs more",
                      limits.trial.count()),
          limits.of_kind(v1::Limit::TRIAL_SECONDS)};
}

std::string crash_message(const Step& step, int wait_status) {
  const char* doing = step.kind() == Step::OWN       ? ""
                      : step.kind() == Step::COMPILE ? " while compiling it"
                                                     : " while running it";
  return fmt::format("the worker died{}: {}", doing,
                     WIFSIGNALED(wait_status)
                         ? sigdescr_np(WTERMSIG(wait_status))
                         : fmt::format("exit status {}", WEXITSTATUS(wait_status)));
}

bool is_frozen(const Watchdog& watchdog, const Step& step, const worker::Request& request) {
  if (watchdog.is_stopped()) return watchdog.idle() > kIdle;
  const bool is_starting = request.has_open() || request.list_devices();
  return step.kind() == Step::OWN &&
         (watchdog.idle() > (is_starting ? kIdleAtStart : kIdle) || watchdog.running() > kOwnWork);
}

// Whether there is something to read, or the other end is gone.
bool is_readable(int socket, std::chrono::milliseconds patience) {
  pollfd wanted{socket, POLLIN, 0};
  return poll(&wanted, 1, static_cast<int>(patience.count())) > 0;
}

}  // namespace

WorkerLost::WorkerLost(v1::Trial::Status status, Step lost_in, const std::string& message,
                       const std::optional<v1::Limit>& exceeded)
    : std::runtime_error(message), step(std::move(lost_in)) {
  trial.set_status(status);
  trial.set_message(message);
  if (exceeded) *trial.mutable_exceeded() = *exceeded;
}

WorkerProcess::~WorkerProcess() { stop_and_wait(); }

void WorkerProcess::stop_and_wait() {
  const std::scoped_lock lock(mutex_);
  stop();
  await_end({});
}

worker::Response WorkerProcess::call(const worker::Request& request, const Limits& limits,
                                     const RequestContext& caller) {
  const std::scoped_lock lock(mutex_);
  worker::Response response;
  for (int tries = request.has_measure() ? 1 : 2; tries-- > 0;) {
    try {
      response = attempt(request, limits, caller);
    } catch (const WorkerLost& lost) {
      if (tries == 0 || lost.trial.status() != v1::Trial::CRASHED) throw;
      continue;
    } catch (const WorkerFrozen&) {
      if (tries == 0) throw;
      continue;
    }
    if (response.error().empty()) return response;
    stop();
    if (!response.spoilt()) break;
  }
  if (response.bad_input()) throw kernels::BadInput(response.error());
  throw std::runtime_error(response.error());
}

void WorkerProcess::release() {
  const std::scoped_lock lock(mutex_);
  if (!is_running()) return;
  worker::Request request;
  request.set_release(true);
  request.set_is_one_way(true);
  worker::send_message(socket_.number(), request);
}

worker::Response WorkerProcess::attempt(const worker::Request& request, const Limits& limits,
                                        const RequestContext& caller) {
  caller.check();
  try {
    if (!is_running()) start(caller);
    return exchange(request, limits, caller);
  } catch (...) {
    stop();
    throw;
  }
}

void WorkerProcess::start(const RequestContext& caller) {
  // Its last kernel may still be on the device.
  await_end(caller);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    kernels::throw_errno("cannot make a socket for a worker");
  }
  socket_ = Descriptor(ends[0]);
  // A worker may freeze in the middle of a message, in either direction.
  const timeval patience{.tv_sec = static_cast<time_t>(kIdle.count())};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(ends[0], SOL_SOCKET, direction, &patience, sizeof patience);
  }
  process_ = spawn_worker(Descriptor(ends[1]).number(), setup_.passed_on, setup_.compiles);
  if (!setup_.device) return;
  worker::Request request;
  request.set_backend(kernels::backend_of(*setup_.device));
  *request.mutable_open()->mutable_device() = *setup_.device;
  request.mutable_open()->set_index(setup_.device->index());
  request.mutable_open()->set_compiles(setup_.compiles);
  const worker::Response opened = exchange(request, {}, caller);
  if (!opened.error().empty()) {
    if (!setup_.is_exclusive) throw std::runtime_error(opened.error());
    throw std::runtime_error(fmt::format(
        "{} is in exclusive-process mode, and another process has it ({}). If that is the app "
        "which asked, run `shortlist tune` for this kernel and problem before the app starts: the "
        "app then gets the stored choice, which needs no second process on the device",
        setup_.device->name(), opened.error()));
  }
  if (opened.devices().empty() ||
      kernels::device_id(opened.devices(0)) != kernels::device_id(*setup_.device)) {
    throw DriverChanged();
  }
}

worker::Response WorkerProcess::exchange(const worker::Request& request, const Limits& limits,
                                         const RequestContext& caller) {
  // If the worker is gone, the first read says how it ended.
  if (!worker::send_message(socket_.number(), request) && errno == EAGAIN) throw WorkerFrozen();
  worker::Response response;
  do {
    const Step step = response.step();
    for (Watchdog watchdog(process_); !is_readable(socket_.number(), kPollInterval);) {
      caller.check();
      watchdog.look();
      if (is_frozen(watchdog, step, request)) throw WorkerFrozen();
      if (step.kind() != Step::OWN && watchdog.running() > allowance(step, request, limits)) {
        throw timed_out(step, limits);
      }
      if (watchdog.resident_bytes() > (uint64_t{limits.memory_mib} << 20) + limits.buffer_bytes) {
        throw WorkerLost(
            v1::Trial::CRASHED, step,
            fmt::format("its worker took over {} MiB; raise --worker-memory if it needs more",
                        limits.memory_mib),
            limits.of_kind(v1::Limit::WORKER_MEMORY_MIB));
      }
    }
    errno = 0;
    if (!worker::receive_message(socket_.number(), response)) {
      if (errno == EAGAIN) throw WorkerFrozen();
      stop();
      throw WorkerLost(v1::Trial::CRASHED, step,
                       crash_message(step, await_end(caller).value_or(SIGKILL)));
    }
  } while (response.has_step());
  return response;
}

void WorkerProcess::stop() {
  const std::scoped_lock lock(mutex_);
  if (!is_running()) return;
  // The whole group, since PoCL runs a linker.
  kill(-process_, SIGKILL);
  std::packaged_task<int()> reap([process = process_.exchange(0)] {
    int status = 0;
    while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
  });
  end_ = reap.get_future();
  std::thread(std::move(reap)).detach();
  socket_ = Descriptor();
}

std::optional<int> WorkerProcess::await_end(const RequestContext& caller) {
  for (const auto start = Clock::now(); end_.valid() && Clock::now() - start < kDying;) {
    if (end_.wait_for(kPollInterval) == std::future_status::ready) return end_.get();
    caller.check();
  }
  return std::nullopt;
}

}  // namespace shortlist::server
