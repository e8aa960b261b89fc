#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/devices/device.h"

namespace shortlist::server {

// The node's devices. Each back end's are looked for when they are first needed, and have indexes
// of their own.
class DeviceRegistry {
 public:
  DeviceRegistry(datasets::Store& store, Device::Options options)
      : store_(store), options_(std::move(options)) {}

  // OpenCL's come first. Both throw if there is no device, and `select` throws BadInput if none
  // matches.
  std::vector<std::shared_ptr<Device>> all();
  std::shared_ptr<Device> select(v1::Backend backend, const std::string& selector);
  // The node's other cards that are identical to this one and are free now, with a note that says
  // which.
  Device::Leases lease_identical(Device& lead, const RequestContext& caller);
  bool has_any(v1::Backend backend);
  // Looks again, and returns whether a device or a driver has changed. Requests that hold one of
  // the old devices go on with it.
  bool refresh(const RequestContext& caller);

  // These are as the last look found them.
  std::vector<std::string> notes();
  std::vector<v1::BackendStatus> statuses();
  bool any_in_use();
  // Requests that are waiting for any of them.
  size_t queued();

 private:
  struct Listing {
    std::vector<v1::Device> queried;
    std::vector<std::shared_ptr<Device>> devices;
    std::vector<std::string> notes;
    std::vector<uint32_t> exclusive;
    std::optional<v1::BackendStatus> status;
  };
  using Listings = std::map<v1::Backend, std::shared_ptr<const Listing>>;

  Listings last_listings();
  std::shared_ptr<const Listing> listing(v1::Backend backend);
  bool look(v1::Backend backend, const RequestContext& caller);
  std::string why_no_device(v1::Backend backend);

  datasets::Store& store_;
  Device::Options options_;
  // One for each back end, so that a driver that is slow to start holds up no other.
  std::array<std::mutex, v1::Backend_ARRAYSIZE> looking_;
  std::mutex mutex_;
  Listings listings_;
  // By hardware_name(), so that two back ends never time on one card at once.
  std::map<std::string, std::shared_ptr<DeviceQueue>> queues_;
};

}  // namespace shortlist::server
