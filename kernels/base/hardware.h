#pragma once

// The parts of a device's profile that every back end writes in the same way.

#include <cstdint>
#include <span>
#include <string>

#include "shortlist/v1/device.pb.h"

namespace shortlist::kernels {

std::string uuid_text(std::span<const uint8_t, 16> bytes);
std::string pci_address(uint32_t domain, uint32_t bus, uint32_t slot, uint32_t function);

// Sets an NVIDIA GPU's architecture, and what that fixes of a multiprocessor.
void set_compute_capability(uint32_t major, uint32_t minor, v1::Device& profile);

}  // namespace shortlist::kernels
