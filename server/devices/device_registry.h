#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/devices/device.h"

namespace shortlist::server {

// The node's devices. They are looked for when they are first needed.
class DeviceRegistry {
 public:
  DeviceRegistry(datasets::Store& store, Device::Options options)
      : store_(store), options_(std::move(options)) {}

  // Both throw if there is no device, and `select` throws BadInput if none matches.
  std::vector<std::shared_ptr<Device>> all();
  std::shared_ptr<Device> select(const std::string& selector);

  // Looks again, and returns whether a device or a driver has changed. Requests that hold one of
  // the old devices go on with it.
  bool refresh(const RequestContext& caller);

  std::vector<std::string> notes();
  bool any_in_use();
  // Requests that are waiting for any of them.
  size_t queued();

 private:
  struct Listing {
    std::vector<v1::Device> queried;
    std::vector<std::shared_ptr<Device>> devices;
    std::vector<std::string> notes;
  };

  std::shared_ptr<const Listing> last_listing();
  std::shared_ptr<const Listing> usable_listing();
  bool look(const RequestContext& caller);

  datasets::Store& store_;
  Device::Options options_;
  std::mutex looking_;
  std::mutex mutex_;
  std::shared_ptr<const Listing> listing_ = std::make_shared<Listing>();
};

}  // namespace shortlist::server
