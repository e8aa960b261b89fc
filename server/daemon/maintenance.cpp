#include "server/daemon/maintenance.h"

#include <condition_variable>

#include "server/base/log.h"

namespace shortlist::server {
namespace {

void logging_failure(const std::string& job, const std::function<void()>& work) {
  try {
    work();
  } catch (const Unfinished& reason) {
    log_info(job + " was put off", {{"reason", reason.what()}});
  } catch (const std::exception& error) {
    log_warning(job + " failed", {{"error", error.what()}});
  }
}

void warm_up(Engine& engine, const RequestContext& daemon) {
  for (const std::string& note : engine.models().active().notes) {
    log_warning("a model is refused", {{"note", note}});
  }
  DeviceRegistry& devices = engine.devices();
  devices.all();
  for (const std::string& note : devices.notes()) {
    log_warning("a driver needs attention", {{"note", note}});
  }
  std::shared_ptr<Device> last;
  for (const v1::Backend backend : {v1::CUDA, v1::OPENCL}) {
    if (!devices.has_any(backend)) continue;
    last = devices.select(backend, "");
    last->warm_up(daemon);
  }
  if (!last) return;
  log_info("ready", {{"device", last->known_profile().name()},
                     {"workers", static_cast<int64_t>(last->compile_pool().count())}});
}

void retrain_if_stale(Engine& engine, const RequestContext& daemon) {
  if (!engine.models().is_stale()) return;
  model::TrainingOptions options = engine.training_options(daemon);
  options.threads = 1;
  const v1::ModelInfo info = engine.models().train(options);
  log_info(info.active() ? "a new model is active" : "a new model is not promoted",
           {{"version", int64_t{info.version()}}, {"verdict", info.verdict()}});
}

}  // namespace

void work_in_background(Engine& engine, const DaemonOptions& options, const std::stop_token& stop) {
  const RequestContext daemon{.is_gone = [&] { return stop.stop_requested(); },
                              .client = "the daemon"};
  logging_failure("warming up", [&] { warm_up(engine, daemon); });
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  std::string trouble;
  while (!stopped.wait_for(lock, stop, Seconds(options.check_seconds), daemon.is_gone)) {
    if (std::exchange(trouble, engine.store().trouble()).empty() && !trouble.empty()) {
      log_warning("the store is in trouble", {{"note", trouble}});
    }
    if (engine.devices().any_in_use()) continue;
    logging_failure("looking for devices", [&] {
      if (engine.devices().refresh(daemon)) log_warning("the devices have changed");
    });
    if (!options.retrain || !trouble.empty()) continue;
    logging_failure("retraining", [&] { retrain_if_stale(engine, daemon); });
  }
}

}  // namespace shortlist::server
