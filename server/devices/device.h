#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "datasets/store/store.h"
#include "server/devices/compile_pool.h"
#include "server/devices/device_queue.h"
#include "server/devices/worker_process.h"

namespace shortlist::server {

// It is the same for a card that several drivers list, and for all CPU devices.
std::string hardware_name(const v1::Device& device);

// One of the node's devices as one back end offers it, with its queue and its workers.
class Device {
 public:
  struct Options {
    std::filesystem::path home;
    // Workers that compile. With 0, as many as the cores and the device's memory allow.
    size_t compile_workers = 0;
    size_t max_queue = 32;
    // Environment variables that workers get, besides those that drivers are known to read.
    std::vector<std::string> worker_variables;
    // See CompilePool.
    Seconds most_idle{};
  };

  // The sole right to run kernels on a device, among all daemons of one home.
  class Lease {
   public:
    // Throws Busy if the queue is full.
    Lease(Device& device, const RequestContext& caller);
    // Null if that would mean waiting. The result keeps the device alive.
    static std::shared_ptr<Lease> if_free(const std::shared_ptr<Device>& device,
                                          const RequestContext& caller);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Device& device() const { return device_; }
    // The worker that holds the buffers and runs the kernels.
    WorkerProcess& runner() const { return device_.runner_; }

    // Once this turn has lasted a slice, lets other clients have theirs. If it returns true, the
    // runner has lost its buffers.
    bool give_way(Seconds slice);
    // Without the waits.
    Seconds time_held() const { return held_before_ + (Clock::now() - start_); }

   private:
    Lease(Device& device, const RequestContext& caller, std::defer_lock_t /*unused*/);
    bool try_take();
    void take();
    void let_go();

    Device& device_;
    const RequestContext& caller_;
    DeviceQueue::Ticket ticket_;
    kernels::Descriptor lock_;
    Clock::time_point start_;
    Seconds held_before_{0};
  };

  using Leases = std::vector<std::shared_ptr<Lease>>;

  // Devices with the same hardware_name() must have the same queue.
  Device(datasets::Store& store, const v1::Device& queried, const Options& options,
         std::shared_ptr<DeviceQueue> queue, bool is_exclusive);

  // What the driver says, and the probe's results if there are any yet.
  v1::Device known_profile();
  // Probes the device first if need be, so the caller must not hold its Lease.
  v1::Device profile(const RequestContext& caller);

  // Its kernels compete with the daemon's own work for the cores.
  bool is_cpu() const { return is_cpu_; }
  // Whether builds can go on while kernels are timed: they use other cores and another process.
  bool builds_apart() const { return !is_cpu_ && !shares_runner_; }
  const DeviceQueue& queue() const { return *queue_; }
  CompilePool& compile_pool() { return compile_pool_; }

  // Starts every worker.
  void warm_up(const RequestContext& caller);

 private:
  datasets::Store& store_;
  std::filesystem::path lock_file_;
  bool is_cpu_;
  // It admits one process at a time, so no worker may stay on it between requests.
  bool is_exclusive_;
  // The runner compiles too, since a compiling worker would need a context of its own.
  bool shares_runner_;
  std::mutex mutex_;
  v1::Device profile_;
  std::mutex probing_;
  std::shared_ptr<DeviceQueue> queue_;
  WorkerProcess runner_;
  CompilePool compile_pool_;
};

}  // namespace shortlist::server
