#include "client/cli/daemon.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <system_error>

#include "kernels/base/home.h"

namespace shortlist::cli {
namespace {

// Longer than the daemon itself waits for a worker that is stuck in its driver.
constexpr int kStopPatienceMs = 6000;

// The embedded daemon. This is global for the signal handler's sake.
std::atomic<pid_t> embedded_pid = 0;
// Our end of its stdin. It exits when this closes, and so also if we are killed.
std::atomic<int> embedded_lifeline = -1;

void check(bool succeeded, const char* what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

// Returns its exit status, or 0 if it has none. Safe in a signal handler.
int stop_embedded() {
  const pid_t pid = embedded_pid.exchange(0);
  if (pid == 0) return 0;
  close(embedded_lifeline);
  int status = 0;
  for (int waited_ms = 0; waitpid(pid, &status, WNOHANG) == 0; ++waited_ms) {
    // It is frozen. What it has stored is safe, and its workers end with it.
    if (waited_ms == kStopPatienceMs) {
      kill(pid, SIGKILL);
      return 0;
    }
    poll(nullptr, 0, 1);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

// The device is free by the time that we end. A second signal does not wait for that.
void stop_embedded_on(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;
  action.sa_handler = [](int caught) {
    stop_embedded();
    raise(caught);
  };
  action.sa_flags = SA_RESETHAND | SA_NODEFER;
  sigaction(signal, &action, nullptr);
}

// Returns a socket that is connected to it.
int start_embedded(int log) {
  std::array<int, 2> sockets{};
  std::array<int, 2> lifeline{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, sockets.data()) == 0,
        "socketpair");
  check(pipe2(lifeline.data(), O_CLOEXEC) == 0, "pipe2");

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  // Duplicating a descriptor onto itself keeps it open across exec.
  posix_spawn_file_actions_adddup2(&files, sockets[1], sockets[1]);
  posix_spawn_file_actions_adddup2(&files, lifeline[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  // In our process group, Ctrl-C would kill its workers, and good configs would count as crashes.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  std::string program = kernels::program_folder() / "shortlistd";
  std::string option = "--connection-fd";
  std::string descriptor = std::to_string(sockets[1]);
  const std::array<char*, 4> arguments{program.data(), option.data(), descriptor.data(), nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, program.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(sockets[1]);
  close(lifeline[0]);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(),
                            "no daemon is running, and " + program + " cannot be started");
  }
  embedded_lifeline = lifeline[1];
  embedded_pid = pid;
  stop_embedded_on(SIGINT);
  stop_embedded_on(SIGTERM);
  return sockets[0];
}

bool is_listening(const std::string& path) {
  const kernels::SocketName name(path);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.path().copy(address.sun_path, sizeof address.sun_path - 1);
  const kernels::Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  check(probe.number() >= 0, "socket");
  return ::connect(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
         0;
}

}  // namespace

Daemon::~Daemon() { disconnect(); }

int Daemon::disconnect() {
  connection_.reset();
  return stop_embedded();
}

const client::Connection& Daemon::connect(int log) {
  if (connection_) return *connection_;
  const client::Endpoint endpoint = client::find_endpoint(server_);
  if (!endpoint.address.empty() || is_listening(endpoint.socket)) {
    return connection_.emplace(endpoint);
  }
  is_embedded_ = true;
  return connection_.emplace(start_embedded(log), "the embedded daemon");
}

}  // namespace shortlist::cli
