#include "server/devices.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "kernels/error.h"
#include "kernels/identity.h"

namespace shortlist::server {
namespace {

// A generous figure for what one context takes of a GPU's memory.
constexpr uint64_t kContextBytes = uint64_t{600} << 20;

size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace

size_t default_builders(const v1::Device& device, size_t cores) {
  // With many cores, one is kept for the runner and the daemon.
  size_t count = std::min<size_t>(cores > 4 ? cores - 1 : cores, 15);
  if (device.type() != "cpu" && device.has_global_memory_bytes()) {
    count = std::min(count, device.global_memory_bytes() / 8 / kContextBytes);
  }
  return std::max<size_t>(count, 1);
}

size_t select_device(const std::vector<v1::Device>& devices, const std::string& selector) {
  const auto first = [&](const auto& matches) -> size_t {
    return std::ranges::find_if(devices, matches) - devices.begin();
  };
  size_t found = 0;
  if (selector.empty()) {
    found = first([](const v1::Device& device) { return device.type() == "gpu"; }) % devices.size();
  } else {
    found = first([&](const v1::Device& device) {
      return selector == std::to_string(device.index()) ||
             boost::iequals(selector, device.type()) || boost::iequals(selector, device.uuid()) ||
             boost::iequals(selector, device.pci_address());
    });
  }
  // "1" is an index even if there is no such device, but "4090" is part of a name.
  const bool is_index = selector.size() <= 2 && selector.find_first_not_of("0123456789") > 2;
  if (found == devices.size() && !is_index) {
    found = first([&](const v1::Device& one) { return boost::icontains(one.name(), selector); });
  }
  if (found < devices.size()) return found;

  std::string listing;
  for (const v1::Device& device : devices) {
    listing += fmt::format("\n  {}  {}  {}", device.index(), device.type(), device.name());
  }
  throw kernels::BadInput(fmt::format(
      "no device matches '{:.100}'. Give the index, type or part of the name of one of:{}",
      selector, listing));
}

Device::Turn::Turn(Device& device, const Caller& caller) : device_(device) {
  std::optional<Descriptor> lock = try_lock(device.lock_file_);
  if (!lock) caller.progress("waiting for the device", 0, 0);
  while (!lock) {
    caller.check();
    std::this_thread::sleep_for(kPollInterval);
    lock = try_lock(device.lock_file_);
  }
  lock_ = std::move(*lock);
  device.in_use_ = true;
}

Device::Device(datasets::Store& store, const std::filesystem::path& home, const v1::Device& queried,
               size_t builders)
    : store_(store),
      lock_file_(home / fmt::format("device-{}.lock", queried.has_pci_address()
                                                          ? queried.pci_address()
                                                          : queried.type())),
      is_cpu_(queried.type() == "cpu"),
      profile_(queried),
      runner_(queried.index()),
      builders_(store, queried, builders) {}

v1::Device Device::known_profile() {
  const std::scoped_lock lock(mutex_);
  if (!profile_.has_peak_gflops()) {
    if (std::optional<v1::Device> stored = store_.device(kernels::device_id(profile_))) {
      stored->clear_max_work_item_sizes();
      stored->MergeFrom(profile_);
      profile_ = *stored;
    }
  }
  return profile_;
}

v1::Device Device::profile(const Caller& caller) {
  if (v1::Device known = known_profile(); known.has_peak_gflops()) return known;
  const Turn turn(*this, caller);
  v1::Device known = known_profile();
  if (known.has_peak_gflops()) return known;
  caller.progress("probing the device", 0, 0);
  worker::Request request;
  request.set_probe(true);
  known.MergeFrom(runner_.call(request, {}, caller).devices(0));
  store_.put_device(known);
  return known_profile();
}

void Device::warm_up(const Caller& caller) {
  profile(caller);
  builders_.warm_up();
  const Turn turn(*this, caller);
  worker::Request request;
  request.set_release(true);
  runner_.call(request, {}, caller);
  builders_.wait_until([&] { return builders_.is_idle(); }, caller);
}

const std::vector<std::unique_ptr<Device>>& Devices::all() {
  const std::scoped_lock lock(mutex_);
  if (!devices_.empty()) return devices_;
  worker::Request request;
  request.set_list_devices(true);
  const worker::Response response = WorkerProcess(std::nullopt).call(request, {}, {});
  notes_.assign(response.notes().begin(), response.notes().end());
  if (response.devices().empty()) {
    throw std::runtime_error(fmt::format(
        "no OpenCL platform has a device. Install your GPU's OpenCL driver, or pocl-opencl-icd for "
        "the CPU. Its .icd file must be in /etc/OpenCL/vendors, or in OCL_ICD_VENDORS if that is "
        "set{}{}",
        notes_.empty() ? "" : ".\n", fmt::join(notes_, "\n")));
  }
  for (v1::Device queried : response.devices()) {
    queried.set_index(queried_.size());
    queried_.push_back(queried);
    devices_.push_back(std::make_unique<Device>(
        store_, home_, queried,
        builders_ > 0 ? builders_ : default_builders(queried, usable_cores())));
  }
  return devices_;
}

Device& Devices::select(const std::string& selector) {
  const auto& devices = all();
  return *devices[select_device(queried_, selector)];
}

std::vector<std::string> Devices::notes() {
  const std::scoped_lock lock(mutex_);
  return notes_;
}

bool Devices::any_in_use() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(devices_, &Device::is_in_use);
}

}  // namespace shortlist::server
