#pragma once

#include <cstdint>

#include "shortlist/v1/device.pb.h"

namespace shortlist::worker {

// The energy that a card has used, from NVML, which is loaded at run time. Nothing is ever set.
class EnergyCounter {
 public:
  // Throws BadInput, with the reason, if the device has no counter.
  explicit EnergyCounter(const v1::Device& device);

  // It moves in steps, about ten times a second. Throws std::runtime_error.
  uint64_t millijoules() const;

 private:
  void* card_ = nullptr;
};

}  // namespace shortlist::worker
