#include "server/daemon.h"

#include <malloc.h>
#include <poll.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "kernels/error.h"
#include "kernels/home.h"
#include "server/service.h"

namespace shortlist::server {
namespace {

namespace fs = std::filesystem;
using kernels::BadInput;

constexpr std::chrono::seconds kRetrainingCheck{30};

fs::path share_folder() { return program_folder().parent_path() / "share/shortlist"; }

fs::path store_file(const std::string& store, const fs::path& home) {
  if (store.empty()) return home / "store.sqlite";
  for (const std::string_view scheme : {"sqlite://", "sqlite:"}) {
    if (store.starts_with(scheme)) return store.substr(scheme.size());
  }
  if (store.find("://") != std::string::npos) {
    throw BadInput("--store takes a SQLite file, as a path or as sqlite:PATH");
  }
  return store;
}

fs::path socket_file(const std::string& listen, const fs::path& home) {
  if (!listen.empty() && !listen.starts_with("unix:")) {
    throw BadInput(
        "--listen takes unix:PATH. Whoever can connect can run code as the daemon's user, so it "
        "does not listen on TCP");
  }
  fs::path file = listen.empty() ? kernels::socket_path(home) : fs::path(listen.substr(5));
  file = fs::absolute(file).lexically_normal();
  if (file.native().size() >= sizeof(sockaddr_un::sun_path)) {
    throw BadInput(fmt::format("{} is too long for a socket: give a shorter --listen unix:PATH",
                               file.string()));
  }
  return file;
}

// gRPC would take a live socket over from another daemon.
Descriptor claim(const fs::path& lock_file, const fs::path& what) {
  std::optional<Descriptor> lock = try_lock(lock_file);
  if (!lock) throw std::runtime_error(fmt::format("another daemon is using {}", what.string()));
  return std::move(*lock);
}

// Must be called before any thread starts, so that all of them leave these signals to it.
Descriptor catch_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC));
}

// Until either is readable or closed. -1 is neither.
void wait_for_either(int first, int second) {
  std::array<pollfd, 2> wanted{{{first, POLLIN, 0}, {second, POLLIN, 0}}};
  while (poll(wanted.data(), wanted.size(), -1) < 0) {
  }
}

void logging_failure(const char* job, const std::function<void()>& work) {
  try {
    work();
  } catch (const Cancelled&) {
    spdlog::info("{} was cut short", job);
  } catch (const std::exception& error) {
    spdlog::warn("{} failed: {}", job, error.what());
  }
}

void warm_up(Engine& engine, const Caller& daemon) {
  for (const std::string& note : engine.models().active().notes) spdlog::warn("{}", note);
  Device& device = engine.devices().select("");
  for (const std::string& note : engine.devices().notes()) spdlog::warn("{}", note);
  device.warm_up(daemon);
  spdlog::info("{} is ready, with {} workers to compile", device.known_profile().name(),
               device.builders().count());
}

void retrain_if_stale(Engine& engine, const Caller& daemon) {
  if (engine.devices().any_in_use() || !engine.models().is_stale()) return;
  model::TrainingOptions options = engine.training_options(daemon);
  options.threads = 1;
  const v1::ModelInfo info = engine.models().train(options);
  spdlog::info("model {} is {}: {}", info.version(), info.active() ? "active" : "not promoted",
               info.verdict());
}

void work_in_background(Engine& engine, bool retrain, const std::stop_token& stop) {
  const Caller daemon{.is_gone = [&] { return stop.stop_requested(); }};
  logging_failure("warming up", [&] { warm_up(engine, daemon); });
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  while (retrain && !stopped.wait_for(lock, stop, kRetrainingCheck, daemon.is_gone)) {
    logging_failure("retraining", [&] { retrain_if_stale(engine, daemon); });
  }
}

}  // namespace

void run_daemon(const DaemonOptions& options) {
  const Descriptor signals = catch_stop_signals();
  signal(SIGPIPE, SIG_IGN);
  // The socket and the state are the owner's alone.
  umask(077);
  // Each of gRPC's and OpenMP's threads would otherwise keep a heap of its own.
  mallopt(M_ARENA_MAX, 4);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("shortlistd"));

  const fs::path home = kernels::home_folder();
  fs::create_directories(home);
  const Engine::Options setup{home, store_file(options.store, home), share_folder(),
                              options.workers};
  if (options.connection) {
    Engine engine(setup);
    Service service(engine, "");
    service.adopt_connection(*options.connection);
    wait_for_either(signals.number(), STDIN_FILENO);
    return;
  }

  const fs::path socket = socket_file(options.listen, home);
  const Descriptor home_claim = claim(home / "shortlistd.lock", home);
  const Descriptor socket_claim = claim(socket.string() + ".lock", socket);
  Engine engine(setup);
  const Service service(engine, "unix:" + socket.string());
  spdlog::info("listening on unix:{}", socket.string());
  const std::jthread background(
      [&](const std::stop_token& stop) { work_in_background(engine, options.retrain, stop); });
  wait_for_either(signals.number(), -1);
  spdlog::info("stopping");
}

void write_shipped_model(const std::string& file) {
  const std::string bytes = model::train(shipped_groups(share_folder()), {}).save();
  if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush)) {
    throw_errno("cannot write " + file);
  }
}

}  // namespace shortlist::server
