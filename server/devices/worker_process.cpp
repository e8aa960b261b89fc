#include "server/devices/worker_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "kernels/base/backend.h"
#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "server/devices/spawning.h"
#include "server/worker/channel.h"

namespace shortlist::server {
namespace {

using kernels::Descriptor;
using worker::Step;

// For work that no config is to blame for, such as opening a device or filling a buffer.
constexpr Seconds kOwnWork{600};
// For a killed process to go. One that is stuck in its driver may never.
constexpr Seconds kDying{5};

Seconds allowance(const Step& step, const worker::Request& request, const Limits& limits) {
  switch (step.kind()) {
    case Step::COMPILE:
      return limits.compile;
    case Step::FIRST_RUN:
      // What a driver has left to compile takes about as long as the build did.
      return limits.trial +
             Seconds(3e-3 * request.measure().plans(step.plan()).program().compile_ms());
    case Step::RUNS:
      return limits.trial * step.runs();
    default:
      return kOwnWork;
  }
}

WorkerLost timed_out(const Step& step, const Limits& limits) {
  if (step.kind() == Step::OWN) {
    return {v1::Trial::TIMED_OUT, step, "a worker stopped answering; the driver may be hung"};
  }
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

uint64_t resident_bytes(pid_t process) {
  uint64_t size = 0;
  uint64_t resident = 0;
  std::ifstream(fmt::format("/proc/{}/statm", process)) >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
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

WorkerProcess::~WorkerProcess() {
  stop();
  await_end({});
}

worker::Response WorkerProcess::call(const worker::Request& request, const Limits& limits,
                                     const RequestContext& caller) {
  worker::Response response;
  for (int tries = request.has_measure() ? 1 : 2; tries-- > 0;) {
    try {
      response = attempt(request, limits, caller);
    } catch (const WorkerLost& lost) {
      if (tries == 0 || lost.trial.status() != v1::Trial::CRASHED) throw;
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
  process_ = spawn_worker(Descriptor(ends[1]).number(), setup_.passed_on);
  if (!setup_.device) return;
  worker::Request request;
  request.set_backend(kernels::backend_of(*setup_.device));
  *request.mutable_open()->mutable_device() = *setup_.device;
  request.mutable_open()->set_index(setup_.device->index());
  request.mutable_open()->set_compiles(setup_.compiles);
  const worker::Response opened = exchange(request, {}, caller);
  if (!opened.error().empty()) throw std::runtime_error(opened.error());
  if (opened.devices().empty() ||
      kernels::device_id(opened.devices(0)) != kernels::device_id(*setup_.device)) {
    throw DriverChanged();
  }
}

worker::Response WorkerProcess::exchange(const worker::Request& request, const Limits& limits,
                                         const RequestContext& caller) {
  // If this fails, so does the first read.
  worker::send_message(socket_.number(), request);
  worker::Response response;
  do {
    const Step step = response.step();
    const auto start = Clock::now();
    while (!is_readable(socket_.number(), kPollInterval)) {
      caller.check();
      if (Clock::now() - start > allowance(step, request, limits)) throw timed_out(step, limits);
      if (resident_bytes(process_) > (uint64_t{limits.memory_mib} << 20) + limits.buffer_bytes) {
        throw WorkerLost(
            v1::Trial::CRASHED, step,
            fmt::format("its worker took over {} MiB; raise --worker-memory if it needs more",
                        limits.memory_mib),
            limits.of_kind(v1::Limit::WORKER_MEMORY_MIB));
      }
    }
    if (!worker::receive_message(socket_.number(), response)) {
      stop();
      throw WorkerLost(v1::Trial::CRASHED, step,
                       crash_message(step, await_end(caller).value_or(SIGKILL)));
    }
  } while (response.has_step());
  return response;
}

void WorkerProcess::stop() {
  if (!is_running()) return;
  // The whole group, since PoCL runs a linker.
  kill(-process_, SIGKILL);
  std::packaged_task<int()> reap([process = std::exchange(process_, 0)] {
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
