#include "client/cli/daemon.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "client/transport/embedded_daemon.h"
#include "kernels/base/home.h"

namespace shortlist::cli {
namespace {

// The embedded daemon. This is global for the signal handler's sake.
std::atomic<pid_t> embedded_pid = 0;
// Our end of its stdin. It exits when this closes, and so also if we are killed.
std::atomic<int> embedded_lifeline = -1;

// Returns its exit status, or 0 if it has none. Safe in a signal handler.
int stop_embedded() {
  const pid_t pid = embedded_pid.exchange(0);
  if (pid == 0) return 0;
  close(embedded_lifeline);
  return client::await_daemon(pid);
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
  const client::EmbeddedDaemon daemon =
      client::spawn_daemon(kernels::program_folder() / "shortlistd", kernels::home_folder(), log);
  embedded_lifeline = daemon.lifeline;
  embedded_pid = daemon.pid;
  stop_embedded_on(SIGINT);
  stop_embedded_on(SIGTERM);
  return daemon.socket;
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
  if (!endpoint.address.empty() || client::is_listening(endpoint.socket)) {
    return connection_.emplace(endpoint);
  }
  is_embedded_ = true;
  return connection_.emplace(start_embedded(log), "the embedded daemon");
}

}  // namespace shortlist::cli
