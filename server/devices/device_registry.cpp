#include "server/devices/device_registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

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

std::shared_ptr<const DeviceRegistry::Listing> DeviceRegistry::last_listing() {
  const std::scoped_lock lock(mutex_);
  return listing_;
}

std::shared_ptr<const DeviceRegistry::Listing> DeviceRegistry::usable_listing() {
  if (auto listing = last_listing(); !listing->devices.empty()) return listing;
  const std::scoped_lock lock(looking_);
  if (last_listing()->devices.empty()) look({});
  auto listing = last_listing();
  if (!listing->devices.empty()) return listing;
  throw std::runtime_error(fmt::format(
      "no OpenCL platform has a device. Install your GPU's OpenCL driver, or pocl-opencl-icd for "
      "the CPU. Its .icd file must be in /etc/OpenCL/vendors, or in OCL_ICD_VENDORS if that is "
      "set{}{}",
      listing->notes.empty() ? "" : ".\n", fmt::join(listing->notes, "\n")));
}

bool DeviceRegistry::refresh(const RequestContext& caller) {
  const std::scoped_lock lock(looking_);
  return look(caller);
}

bool DeviceRegistry::look(const RequestContext& caller) {
  worker::Request request;
  request.set_list_devices(true);
  const worker::Response response =
      WorkerProcess({options_.worker_variables}).call(request, {}, caller);
  const std::shared_ptr<const Listing> old = last_listing();
  if (!old->devices.empty() && std::ranges::equal(old->queried, response.devices(), {},
                                                  kernels::device_id, kernels::device_id)) {
    return false;
  }
  auto listing = std::make_shared<Listing>();
  listing->notes.assign(response.notes().begin(), response.notes().end());
  for (v1::Device queried : response.devices()) {
    queried.set_index(listing->queried.size());
    listing->queried.push_back(queried);
    listing->devices.push_back(std::make_shared<Device>(store_, queried, options_));
  }
  const std::scoped_lock lock(mutex_);
  listing_ = listing;
  return !old->devices.empty() || !listing->devices.empty();
}

std::vector<std::shared_ptr<Device>> DeviceRegistry::all() { return usable_listing()->devices; }

std::shared_ptr<Device> DeviceRegistry::select(const std::string& selector) {
  const auto listing = usable_listing();
  return listing->devices[select_device(listing->queried, selector)];
}

std::vector<std::string> DeviceRegistry::notes() { return last_listing()->notes; }

bool DeviceRegistry::any_in_use() {
  const auto listing = last_listing();
  return std::ranges::any_of(listing->devices,
                             [](const auto& device) { return device->queue().is_taken(); });
}

size_t DeviceRegistry::queued() {
  const auto listing = last_listing();
  size_t count = 0;
  for (const auto& device : listing->devices) count += device->queue().waiting();
  return count;
}

}  // namespace shortlist::server
