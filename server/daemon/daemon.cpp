#include "server/daemon/daemon.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "kernels/base/error.h"
#include "kernels/base/home.h"
#include "kernels/base/node_folder.h"
#include "server/base/log.h"
#include "server/daemon/maintenance.h"
#include "server/rpc/service.h"

namespace shortlist::server {
namespace {

namespace fs = std::filesystem;
using kernels::Descriptor;

fs::path share_folder() { return kernels::program_folder().parent_path() / "share/shortlist"; }

// Must be called before any thread starts, so that all of them leave these signals to it.
Descriptor catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

// Whether either became readable or closed within the time, which is endless if it is negative.
// A descriptor of -1 never does.
bool wait_for_either(int first, int second, int milliseconds) {
  std::array<pollfd, 2> wanted{{{first, POLLIN, 0}, {second, POLLIN, 0}}};
  int count = 0;
  while ((count = poll(wanted.data(), wanted.size(), milliseconds)) < 0) {
  }
  return count > 0;
}

uint32_t next_signal(const Descriptor& signals) {
  signalfd_siginfo caught{};
  while (read(signals.number(), &caught, sizeof caught) < 0 && errno == EINTR) {
  }
  return caught.ssi_signo;
}

// systemd-tmpfiles clears old files out of /tmp, except from a folder that is locked.
Descriptor keep_from_ageing(const fs::path& folder) {
  Descriptor opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  flock(opened.number(), LOCK_SH | LOCK_NB);
  return opened;
}

std::shared_ptr<void> expose_metrics(Engine& engine, const std::string& address) {
  if (address.empty()) return nullptr;
  // A port alone would mean every interface.
  if (address.find(':') == std::string::npos || address.starts_with(':')) {
    throw kernels::BadInput("--metrics takes HOST:PORT, such as 127.0.0.1:9464");
  }
  return engine.metrics().expose(address, [&engine] {
    Metrics::Gauges gauges{.queued = engine.devices().queued()};
    try {
      gauges.model_version = engine.store().active_model();
    } catch (const std::runtime_error& error) {
      log_warning("the store cannot be read", {{"error", error.what()}});
    }
    return gauges;
  });
}

}  // namespace

void run_daemon(const DaemonOptions& options) {
  const Descriptor signals = catch_stop_signals();
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  // The socket and the state are the owner's alone.
  umask(077);
  // Each of gRPC's and OpenMP's threads would otherwise keep a heap of its own.
  mallopt(M_ARENA_MAX, 4);
  start_log(options.log_format == "json" && !options.connection, options.connection.has_value());

  const fs::path home = kernels::home_folder();
  fs::create_directories(home);
  const fs::path node = kernels::node_folder(home);
  const Descriptor kept = node == home ? Descriptor() : keep_from_ageing(node.parent_path());
  const Engine::Options setup{
      share_folder(),
      {home, options.workers, options.max_queue, options.worker_env, options.most_idle},
      options.limits};
  if (options.connection) {
    Engine engine(datasets::open_store(options.store, home), setup);
    Service service(engine, Access());
    service.adopt_connection(*options.connection);
    wait_for_either(signals.number(), STDIN_FILENO, -1);
    return;
  }

  const Descriptor home_claim = claim(node / "shortlistd.lock", home);
  const Access access(options, home);
  // A worker, which runs as the same user, cannot then read the secrets out of this process.
  if (!access.tcp().addresses.empty() || datasets::is_postgres_url(options.store)) {
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
  }
  Engine engine(datasets::open_store(options.store, home), setup);
  const std::shared_ptr<void> metrics = expose_metrics(engine, options.metrics);
  Service service(engine, access);
  std::jthread background(
      [&](const std::stop_token& stop) { work_in_background(engine, options, stop); });
  if (next_signal(signals) == SIGTERM) {
    log_info("draining", {{"seconds", options.drain_seconds}});
    background.request_stop();
    service.drain(Seconds(options.drain_seconds));
    while (!service.is_drained() && !wait_for_either(signals.number(), -1, kPollInterval.count())) {
    }
  }
  log_info("stopping");
}

void write_shipped_model(const std::string& file) {
  const std::string bytes = model::train(shipped_groups(share_folder()), {}).save();
  if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush)) {
    kernels::throw_errno("cannot write " + file);
  }
}

}  // namespace shortlist::server
