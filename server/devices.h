#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "datasets/store.h"
#include "server/builders.h"
#include "server/worker_process.h"

namespace shortlist::server {

// How many workers compile for a device, if the user does not say. Each holds a context, so they
// are bounded by the device's memory as well as by the host's cores.
size_t default_builders(const v1::Device& device, size_t cores);

// The index of the device that a selector names. Throws BadInput if there is none.
size_t select_device(const std::vector<v1::Device>& devices, const std::string& selector);

// One of the node's devices, with its workers.
class Device {
 public:
  // The sole right to run kernels on a device, among all daemons of one home.
  class Turn {
   public:
    Turn(Device& device, const Caller& caller);
    ~Turn() { device_.in_use_ = false; }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    Device& device() const { return device_; }
    // The worker that holds the buffers and runs the kernels.
    WorkerProcess& runner() const { return device_.runner_; }

   private:
    Device& device_;
    Descriptor lock_;
  };

  Device(datasets::Store& store, const std::filesystem::path& home, const v1::Device& queried,
         size_t builders);

  // What the driver says, and the probe's results if there are any yet.
  v1::Device known_profile();
  // Probes the device first if need be, so the caller must not hold its Turn.
  v1::Device profile(const Caller& caller);

  // Its kernels compete with the daemon's own work for the cores.
  bool is_cpu() const { return is_cpu_; }
  bool is_in_use() const { return in_use_; }
  Builders& builders() { return builders_; }

  // Starts every worker.
  void warm_up(const Caller& caller);

 private:
  datasets::Store& store_;
  std::filesystem::path lock_file_;
  bool is_cpu_;
  std::mutex mutex_;
  v1::Device profile_;
  std::atomic<bool> in_use_ = false;
  WorkerProcess runner_;
  Builders builders_;
};

// The node's devices. They are looked for when they are first needed.
class Devices {
 public:
  // With 0 builders, each device gets default_builders.
  Devices(datasets::Store& store, std::filesystem::path home, size_t builders)
      : store_(store), home_(std::move(home)), builders_(builders) {}

  // Both throw if there is no device.
  const std::vector<std::unique_ptr<Device>>& all();
  Device& select(const std::string& selector);

  std::vector<std::string> notes();
  bool any_in_use();

 private:
  datasets::Store& store_;
  std::filesystem::path home_;
  size_t builders_;
  std::mutex mutex_;
  std::vector<v1::Device> queried_;
  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<std::string> notes_;
};

}  // namespace shortlist::server
