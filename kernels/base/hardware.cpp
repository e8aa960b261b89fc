#include "kernels/base/hardware.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace shortlist::kernels {

std::string uuid_text(std::span<const uint8_t, 16> bytes) {
  const auto part = [&](size_t start, size_t count) {
    return fmt::format("{:02x}", fmt::join(bytes.subspan(start, count), ""));
  };
  return fmt::format("{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 6));
}

std::string pci_address(uint32_t domain, uint32_t bus, uint32_t slot, uint32_t function) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function);
}

void set_compute_capability(uint32_t major, uint32_t minor, v1::Device& profile) {
  const uint32_t capability = major * 10 + minor;
  profile.set_architecture(fmt::format("sm_{}", capability));
  // OpenCL has no query for these. They are from the CUDA Programming Guide's table of limits.
  struct Holds {
    uint32_t work_items;
    uint64_t local_kib;
  };
  static const std::map<uint32_t, Holds> holds{
      {60, {2048, 64}},   {61, {2048, 96}},   {70, {2048, 96}},   {75, {1024, 64}},
      {80, {2048, 164}},  {86, {1536, 100}},  {87, {1536, 164}},  {89, {1536, 100}},
      {90, {2048, 228}},  {100, {2048, 228}}, {103, {2048, 228}}, {110, {1536, 228}},
      {120, {1536, 100}}, {121, {1536, 100}}};
  if (const auto found = holds.find(capability); found != holds.end()) {
    profile.set_max_work_items_per_compute_unit(found->second.work_items);
    profile.set_local_memory_per_compute_unit_bytes(found->second.local_kib << 10);
  }
}

}  // namespace shortlist::kernels
