#include "server/devices/device_registry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <future>

#include "kernels/base/backend.h"
#include "kernels/base/error.h"
#include "kernels/base/identity.h"

namespace shortlist::server {
namespace {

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

}  // namespace

DeviceRegistry::Listings DeviceRegistry::last_listings() {
  const std::scoped_lock lock(mutex_);
  return listings_;
}

// While a back end has no device, each request looks again, since the user may have mended that.
std::shared_ptr<const DeviceRegistry::Listing> DeviceRegistry::listing(v1::Backend backend) {
  const auto has_devices = [&] {
    const std::shared_ptr<const Listing> last = last_listings()[backend];
    return last && !last->devices.empty();
  };
  if (!has_devices()) {
    const std::scoped_lock lock(looking_.at(backend));
    if (!has_devices()) look(backend, {});
  }
  return last_listings()[backend];
}

std::string DeviceRegistry::why_no_device(v1::Backend backend) {
  const std::shared_ptr<const Listing> last = last_listings()[backend];
  if (last->status) {
    const auto& missing = last->status->missing();
    return fmt::format("there is no {} device to tune on{}{}", kernels::backend_title(backend),
                       missing.empty() ? "" : ":\n", fmt::join(missing, "\n"));
  }
  return fmt::format(
      "no OpenCL platform has a device. Install your GPU's OpenCL driver, or pocl-opencl-icd for "
      "the CPU. Its .icd file must be in /etc/OpenCL/vendors, or in OCL_ICD_VENDORS if that is "
      "set. `shortlist doctor` says why a driver does not load{}{}",
      last->notes.empty() ? "" : ".\n", fmt::join(last->notes, "\n"));
}

bool DeviceRegistry::refresh(const RequestContext& caller) {
  bool has_changed = false;
  for (const auto& [backend, last] : last_listings()) {
    const std::scoped_lock lock(looking_.at(backend));
    has_changed |= look(backend, caller);
  }
  return has_changed;
}

bool DeviceRegistry::look(v1::Backend backend, const RequestContext& caller) {
  worker::Request request;
  request.set_list_devices(true);
  request.set_backend(backend);
  const worker::Response response =
      WorkerProcess({options_.worker_variables}).call(request, {}, caller);
  const std::shared_ptr<const Listing> old = last_listings()[backend];
  const bool had_devices = old && !old->devices.empty();
  if (had_devices &&
      std::ranges::equal(old->queried, response.devices(), {}, kernels::device_id,
                         kernels::device_id) &&
      std::ranges::equal(old->exclusive, response.exclusive())) {
    return false;
  }
  auto found = std::make_shared<Listing>();
  found->notes.assign(response.notes().begin(), response.notes().end());
  found->exclusive.assign(response.exclusive().begin(), response.exclusive().end());
  if (response.has_status()) found->status = response.status();
  const std::scoped_lock lock(mutex_);
  for (v1::Device queried : response.devices()) {
    queried.set_index(found->queried.size());
    std::shared_ptr<DeviceQueue>& queue = queues_[hardware_name(queried)];
    if (!queue) queue = std::make_shared<DeviceQueue>(options_.max_queue);
    const bool is_exclusive = std::ranges::count(response.exclusive(), queried.index()) > 0;
    if (is_exclusive) {
      found->notes.push_back(fmt::format(
          "{} device {}, {}, is in exclusive-process mode, so an app that has opened it cannot "
          "have it tuned. Run `shortlist tune` before the app starts{}",
          kernels::backend_title(backend), queried.index(), queried.name(),
          backend == v1::OPENCL ? ". Its configs are built one at a time" : ""));
    }
    found->queried.push_back(queried);
    found->devices.push_back(
        std::make_shared<Device>(store_, queried, options_, queue, is_exclusive));
  }
  listings_[backend] = found;
  return had_devices || !found->devices.empty();
}

std::vector<std::shared_ptr<Device>> DeviceRegistry::all() {
  auto cuda = std::async(std::launch::async, [&] { return listing(v1::CUDA)->devices; });
  std::vector<std::shared_ptr<Device>> devices = listing(v1::OPENCL)->devices;
  std::ranges::copy(cuda.get(), std::back_inserter(devices));
  if (!devices.empty()) return devices;
  throw std::runtime_error(
      fmt::format("{}\nand {}", why_no_device(v1::OPENCL), why_no_device(v1::CUDA)));
}

std::shared_ptr<Device> DeviceRegistry::select(v1::Backend backend, const std::string& selector) {
  const auto found = listing(backend);
  if (found->devices.empty()) throw std::runtime_error(why_no_device(backend));
  return found->devices[select_device(found->queried, selector)];
}

Device::Leases DeviceRegistry::lease_identical(Device& lead, const RequestContext& caller) {
  const v1::Device profile = lead.known_profile();
  const auto found = listing(kernels::backend_of(profile));
  Device::Leases others;
  std::vector<uint32_t> indexes{profile.index()};
  // CPU devices share their cores, and an exclusive OpenCL device builds in its one worker.
  for (size_t i = 0; lead.builds_apart() && i < found->devices.size(); ++i) {
    if (kernels::device_id(found->queried[i]) != kernels::device_id(profile)) continue;
    // That leaves out the lead's own card, whose queue is taken.
    if (auto lease = Device::Lease::if_free(found->devices[i], caller)) {
      others.push_back(std::move(lease));
      indexes.push_back(i);
    }
  }
  caller.note(others.empty() ? "no other identical GPU is free, so one device does all the work"
                             : fmt::format("devices {} share the work", fmt::join(indexes, ", ")));
  return others;
}

bool DeviceRegistry::has_any(v1::Backend backend) { return !listing(backend)->devices.empty(); }

std::vector<std::string> DeviceRegistry::notes() {
  std::vector<std::string> all;
  for (const auto& [backend, last] : last_listings()) {
    all.insert(all.end(), last->notes.begin(), last->notes.end());
  }
  return all;
}

std::vector<v1::BackendStatus> DeviceRegistry::statuses() {
  std::vector<v1::BackendStatus> all;
  for (const auto& [backend, last] : last_listings()) {
    if (last->status) all.push_back(*last->status);
  }
  return all;
}

bool DeviceRegistry::any_in_use() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(queues_, [](const auto& each) { return each.second->is_taken(); });
}

size_t DeviceRegistry::queued() {
  const std::scoped_lock lock(mutex_);
  size_t count = 0;
  for (const auto& [name, queue] : queues_) count += queue->waiting();
  return count;
}

}  // namespace shortlist::server
