#include "server/devices/device.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "kernels/base/backend.h"
#include "kernels/base/identity.h"
#include "kernels/base/node_folder.h"

namespace shortlist::server {
namespace {

// A generous figure for what one context takes of a GPU's memory.
constexpr uint64_t kContextBytes = uint64_t{600} << 20;

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// OpenCL's hold a context each, so the device's memory bounds them as well as the host's cores.
size_t default_compile_workers(const v1::Device& device, size_t cores) {
  // With many cores, one is kept for the runner and the daemon.
  size_t count = std::min<size_t>(cores > 4 ? cores - 1 : cores, 15);
  if (kernels::backend_of(device) == v1::OPENCL && device.type() != "cpu" &&
      device.has_global_memory_bytes()) {
    count = std::min(count, device.global_memory_bytes() / 8 / kContextBytes);
  }
  return std::max<size_t>(count, 1);
}

}  // namespace

std::string hardware_name(const v1::Device& device) {
  if (device.type() == "cpu") return "cpu";
  if (device.has_pci_address()) return device.pci_address();
  return device.has_uuid() ? device.uuid() : device.backend() + std::to_string(device.index());
}

Device::Lease::Lease(Device& device, const RequestContext& caller, std::defer_lock_t /*unused*/)
    : device_(device), caller_(caller), ticket_(*device.queue_, caller.client) {}

Device::Lease::Lease(Device& device, const RequestContext& caller)
    : Lease(device, caller, std::defer_lock) {
  take();
}

std::shared_ptr<Device::Lease> Device::Lease::if_free(const std::shared_ptr<Device>& device,
                                                      const RequestContext& caller) {
  if (device->queue_->is_taken()) return nullptr;
  const std::shared_ptr<Lease> lease(new Lease(*device, caller, std::defer_lock),
                                     [device](const Lease* ended) { delete ended; });
  return lease->try_take() ? lease : nullptr;
}

Device::Lease::~Lease() {
  if (lock_.number() >= 0) let_go();
}

void Device::Lease::let_go() {
  if (!device_.is_exclusive_) return runner().release();
  // A build that started later would open the device again.
  CompilePool& pool = device_.compile_pool_;
  if (device_.shares_runner_) pool.wait_until([&] { return pool.is_idle(); }, {});
  runner().stop_and_wait();
}

bool Device::Lease::try_take() {
  if (!ticket_.has_turn()) return false;
  if (auto lock = kernels::try_lock(device_.lock_file_)) lock_ = std::move(*lock);
  start_ = Clock::now();
  return lock_.number() >= 0;
}

void Device::Lease::take() {
  if (try_take()) return;
  caller_.progress("waiting for the device", 0, 0);
  ticket_.await_turn(caller_);
  caller_.poll([&] { return try_take(); });
}

bool Device::Lease::give_way(Seconds slice) {
  if (Clock::now() - start_ < slice || !ticket_.keeps_others_waiting()) return false;
  held_before_ = time_held();
  let_go();
  lock_ = kernels::Descriptor();
  ticket_.give_way();
  take();
  return true;
}

Device::Device(datasets::Store& store, const v1::Device& queried, const Options& options,
               std::shared_ptr<DeviceQueue> queue, bool is_exclusive)
    : store_(store),
      lock_file_(kernels::node_folder(options.home) /
                 fmt::format("device-{}.lock", hardware_name(queried))),
      is_cpu_(queried.type() == "cpu"),
      is_exclusive_(is_exclusive),
      shares_runner_(is_exclusive && kernels::backend_of(queried) == v1::OPENCL),
      profile_(queried),
      queue_(std::move(queue)),
      runner_({options.worker_variables, queried, /*compiles=*/false, is_exclusive}),
      compile_pool_(store, {options.worker_variables, queried},
                    options.compile_workers > 0 ? options.compile_workers
                                                : default_compile_workers(queried, usable_cores()),
                    options.most_idle, shares_runner_ ? &runner_ : nullptr) {}

v1::Device Device::known_profile() {
  const std::scoped_lock lock(mutex_);
  if (!profile_.has_peak_gflops()) {
    // Only what the probe measured: the rest may be of a twin card, or of an older release.
    if (const std::optional<v1::Device> stored = store_.device(kernels::device_id(profile_))) {
      if (stored->has_l2_cache_bytes()) profile_.set_l2_cache_bytes(stored->l2_cache_bytes());
      profile_.set_memory_bandwidth_gbps(stored->memory_bandwidth_gbps());
      profile_.set_peak_gflops(stored->peak_gflops());
      profile_.set_launch_us(stored->launch_us());
    }
  }
  return profile_;
}

v1::Device Device::profile(const RequestContext& caller) {
  if (v1::Device known = known_profile(); known.has_peak_gflops()) return known;
  // Others wait here, and not in the queue, where a tuning could get ahead of them.
  std::unique_lock probing(probing_, std::defer_lock);
  caller.poll([&] { return probing.try_lock(); });
  if (v1::Device known = known_profile(); known.has_peak_gflops()) return known;
  const Lease lease(*this, caller);
  // Another daemon of this home may have had the device.
  v1::Device known = known_profile();
  if (known.has_peak_gflops()) return known;
  caller.progress("probing the device", 0, 0);
  worker::Request request;
  request.set_probe(true);
  known.MergeFrom(runner_.call(request, {}, caller).devices(0));
  store_.put_device(known);
  return known_profile();
}

void Device::warm_up(const RequestContext& caller) {
  if (is_exclusive_) return;
  profile(caller);
  // A request that is here already starts the workers that it needs, and must not wait for more.
  if (queue_->is_taken()) return;
  compile_pool_.warm_up();
  {
    const Lease lease(*this, caller);
    worker::Request request;
    request.set_release(true);
    runner_.call(request, {}, caller);
  }
  compile_pool_.wait_until([&] { return compile_pool_.is_idle(); }, caller);
}

}  // namespace shortlist::server
