#pragma once

// The device's memory is the host's, so an address is a pointer. Callers hold the driver's lock.

#include <cstdint>

namespace stand_in {

// Small, so that the probe of a device is quick.
inline constexpr uint64_t kDeviceBytes = 64 << 20;

struct Context;

struct Allocation {
  uint64_t start = 0;
  uint64_t size = 0;
  bool is_on_host = false;
  const Context* owner = nullptr;

  bool holds(uint64_t address, uint64_t bytes) const {
    return address - start < size && bytes <= size - (address - start);
  }
};

inline char* pointer_to(uint64_t address) {
  return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// The memory starts as rubbish. Throws Failure.
uint64_t allocate(uint64_t size, bool is_on_host = false, const Context* owner = nullptr);
// Whether an allocation started there.
bool release(uint64_t start);
// Of size zero if the address is in none.
Allocation allocation_at(uint64_t address);
uint64_t free_bytes();

}  // namespace stand_in
