#include "server/worker_process.h"

#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <vector>

#include "kernels/error.h"
#include "server/worker/channel.h"

namespace shortlist::server {
namespace {

using worker::Step;

// For work that no config is to blame for, such as opening a device or filling a buffer.
constexpr Seconds kOwnWork{600};

// The daemon's own, less its settings.
std::vector<char*> worker_environment() {
  // Idle threads that spin would disturb timings on a CPU device.
  static std::string passive = "OMP_WAIT_POLICY=passive";
  std::vector<char*> variables{passive.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("SHORTLIST_")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

pid_t spawn_worker(int socket) {
  std::string program = program_folder() / "shortlist-worker";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, worker::kWorkerSocket);
  posix_spawn_file_actions_addclosefrom_np(&actions, worker::kWorkerSocket + 1);
  // In a group of its own, Ctrl-C in the daemon's terminal does not look like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  pid_t process = 0;
  const std::array<char*, 2> arguments{program.data(), nullptr};
  const int error = posix_spawn(&process, program.c_str(), &actions, &attributes, arguments.data(),
                                worker_environment().data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + program);
  return process;
}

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

std::string timeout_message(const Step& step, const Limits& limits) {
  if (step.kind() == Step::OWN) return "a worker stopped answering; the driver may be hung";
  if (step.kind() == Step::COMPILE) {
    return fmt::format("it did not compile within {:g} s; raise --compile-timeout if it needs more",
                       limits.compile.count());
  }
  return fmt::format("it did not finish within {:g} s; raise --trial-timeout if it needs more",
                     limits.trial.count());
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

// Whether there is something to read, or the other end is gone.
bool is_readable(int socket, std::chrono::milliseconds patience) {
  pollfd wanted{socket, POLLIN, 0};
  return poll(&wanted, 1, static_cast<int>(patience.count())) > 0;
}

}  // namespace

worker::Response WorkerProcess::call(const worker::Request& request, const Limits& limits,
                                     const Caller& caller) {
  try {
    // An idle worker says nothing, unless it has been killed.
    if (is_running() && !request.has_measure() && is_readable(socket_.number(), {})) stop();
    if (!is_running()) start(caller);
    return exchange(request, limits, caller);
  } catch (...) {
    stop();
    throw;
  }
}

void WorkerProcess::start(const Caller& caller) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot make a socket for a worker");
  }
  socket_ = Descriptor(ends[0]);
  process_ = spawn_worker(Descriptor(ends[1]).number());
  if (!device_) return;
  worker::Request request;
  request.set_open(*device_);
  exchange(request, {}, caller);
}

worker::Response WorkerProcess::exchange(const worker::Request& request, const Limits& limits,
                                         const Caller& caller) {
  // If this fails, so does the first read.
  worker::send_message(socket_.number(), request);
  worker::Response response;
  do {
    const Step step = response.step();
    const auto start = Clock::now();
    while (!is_readable(socket_.number(), kPollInterval)) {
      caller.check();
      if (Clock::now() - start > allowance(step, request, limits)) {
        throw WorkerLost(v1::Trial::TIMED_OUT, step, timeout_message(step, limits));
      }
    }
    if (!worker::receive_message(socket_.number(), response)) {
      throw WorkerLost(v1::Trial::CRASHED, step, crash_message(step, stop()));
    }
  } while (response.has_step());

  if (response.bad_input()) throw kernels::BadInput(response.error());
  if (!response.error().empty()) throw std::runtime_error(response.error());
  return response;
}

int WorkerProcess::stop() {
  if (!is_running()) return 0;
  // The whole group, since PoCL runs a linker.
  kill(-process_, SIGKILL);
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  process_ = 0;
  socket_ = Descriptor();
  return status;
}

}  // namespace shortlist::server
