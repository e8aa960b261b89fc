#include "client/transport/embedded_daemon.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <mutex>
#include <system_error>
#include <vector>

#include "client/transport/channel.h"
#include "shortlist/error.h"

namespace shortlist::client {
namespace {

// Longer than the daemon itself waits for a worker that is stuck in its driver.
constexpr int kStopPatienceMs = 6000;

// The daemons that this process has started, one for each home.
class OwnDaemons {
 public:
  // It is never destroyed, since other threads may still use it while the process exits.
  static OwnDaemons& instance() {
    static OwnDaemons* const daemons = [] {
      std::atexit([] { instance().stop(); });
      return new OwnDaemons;
    }();
    return *daemons;
  }

  std::shared_ptr<const Channel> channel(const Endpoint& endpoint) {
    const std::lock_guard lock(mutex_);
    if (is_stopped_) throw Error(Error::Code::kUnavailable, "the process is exiting");
    const auto known = running_.find(endpoint.socket);
    if (known != running_.end() && !has_ended(known->second)) return known->second.channel;
    running_.erase(endpoint.socket);
    const EmbeddedDaemon daemon =
        spawn_daemon(endpoint.daemon_program, endpoint.home, STDERR_FILENO);
    auto channel = std::make_shared<const Channel>(daemon.socket, "the embedded daemon");
    running_.emplace(endpoint.socket,
                     Running{daemon.pid, kernels::Descriptor(daemon.lifeline), channel});
    return channel;
  }

 private:
  struct Running {
    pid_t pid;
    kernels::Descriptor lifeline;
    std::shared_ptr<const Channel> channel;
  };

  static bool has_ended(const Running& daemon) {
    return waitpid(daemon.pid, nullptr, WNOHANG) != 0;
  }

  // The device is free, and the store closed, by the time that we end.
  void stop() {
    if (owner_ != getpid()) return;
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
    for (const auto& [socket, daemon] : running_) {
      if (has_ended(daemon)) continue;
      // A forked child of ours may hold the lifeline open.
      kill(daemon.pid, SIGTERM);
      await_daemon(daemon.pid);
    }
  }

  const pid_t owner_ = getpid();
  std::mutex mutex_;
  bool is_stopped_ = false;
  std::map<std::string, Running> running_;
};

}  // namespace

EmbeddedDaemon spawn_daemon(const std::filesystem::path& program, const std::filesystem::path& home,
                            int log) {
  std::array<int, 2> sockets{};
  std::array<int, 2> lifeline{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    kernels::throw_errno("socketpair");
  }
  if (pipe2(lifeline.data(), O_CLOEXEC) != 0) kernels::throw_errno("pipe2");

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

  std::string name = program;
  std::string option = "--connection-fd";
  std::string descriptor = std::to_string(sockets[1]);
  const std::array<char*, 4> arguments{name.data(), option.data(), descriptor.data(), nullptr};
  constexpr std::string_view kHome = "SHORTLIST_HOME=";
  std::string setting = std::string(kHome) + home.string();
  std::vector<char*> environment{setting.data()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(kHome)) environment.push_back(*entry);
  }
  environment.push_back(nullptr);

  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, name.c_str(), &files, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(sockets[1]);
  close(lifeline[0]);
  if (error != 0) {
    close(sockets[0]);
    close(lifeline[1]);
    throw Error(Error::Code::kUnavailable,
                fmt::format("no daemon is running, and {} cannot be started: {}", name,
                            std::generic_category().message(error)));
  }
  return {pid, lifeline[1], sockets[0]};
}

int await_daemon(pid_t pid) {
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

bool is_listening(const std::string& socket) {
  const kernels::SocketName name(socket);
  sockaddr_un address{.sun_family = AF_UNIX};
  name.path().copy(address.sun_path, sizeof address.sun_path - 1);
  const kernels::Descriptor probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (probe.number() < 0) kernels::throw_errno("socket");
  return connect(probe.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

std::shared_ptr<const Channel> open_channel(const Endpoint& endpoint) {
  refuse_after_fork();
  if (endpoint.daemon_program.empty() || !endpoint.address.empty() ||
      is_listening(endpoint.socket)) {
    return std::make_shared<const Channel>(endpoint);
  }
  return OwnDaemons::instance().channel(endpoint);
}

}  // namespace shortlist::client
