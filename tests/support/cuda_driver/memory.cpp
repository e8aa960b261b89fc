#include "tests/support/cuda_driver/memory.h"

#include <cstdlib>
#include <cstring>
#include <map>

#include "tests/support/cuda_driver/status.h"

namespace stand_in {
namespace {

// As cuMemAlloc promises.
constexpr uint64_t kAlignment = 256;

// Never destroyed, since an app may free memory as it exits.
auto& allocations = *new std::map<uint64_t, Allocation, std::greater<>>;
uint64_t used_bytes = 0;

}  // namespace

uint64_t allocate(uint64_t size, bool is_on_host, const Context* owner) {
  require(size > 0, kInvalidValue);
  require(is_on_host || size <= free_bytes(), kOutOfMemory);
  void* bytes = std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment);
  require(bytes != nullptr, kOutOfMemory);
  const auto start = reinterpret_cast<uint64_t>(std::memset(bytes, 0xa5, size));
  allocations[start] = {start, size, is_on_host, owner};
  used_bytes += is_on_host ? 0 : size;
  return start;
}

bool release(uint64_t start) {
  const auto found = allocations.extract(start);
  if (found.empty()) return false;
  used_bytes -= found.mapped().is_on_host ? 0 : found.mapped().size;
  std::free(pointer_to(start));
  return true;
}

Allocation allocation_at(uint64_t address) {
  const auto below = allocations.lower_bound(address);
  return below != allocations.end() && below->second.holds(address, 1) ? below->second
                                                                       : Allocation{};
}

uint64_t free_bytes() { return kDeviceBytes - used_bytes; }

}  // namespace stand_in
