#include "kernels/analysis/counting/subgroup_access.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace shortlist::kernels::analysis {
namespace {

constexpr int kWordBytes = 4;
// It makes any real offset positive, and moves it within no block.
constexpr double kBias = 0x1p48;
// A double16. A larger struct is copied in pieces.
constexpr double kMostBytes = 128;

}  // namespace

SubgroupAccess::SubgroupAccess(const MemoryOperation& operation, const MemoryLayout& layout,
                               double bytes, double shift)
    : bytes_(static_cast<int64_t>(std::fmax(1, std::fmin(bytes, kMostBytes)))) {
  // Code that only later subgroups run is taken to fall as it would in the first.
  const SampleMask active = operation.site.active & kLaneBits ? operation.site.active : kLaneBits;
  for (int lane = 0; lane < kSampledLanes && std::ssize(addresses_) < layout.subgroup_size;
       ++lane) {
    if (!has_sample(active, lane)) continue;
    const double address = operation.address.of_sample(lane) + shift;
    addresses_.push_back(static_cast<int64_t>(kBias + (std::abs(address) < kBias ? address : 0)));
  }
  std::ranges::sort(addresses_);
}

template <typename Visit>
void SubgroupAccess::for_blocks(int block_bytes, Visit visit) const {
  int64_t next = 0;
  for (const int64_t address : addresses_) {
    const int64_t last = (address + bytes_ - 1) / block_bytes;
    for (next = std::max(next, address / block_bytes); next <= last; ++next) visit(next);
  }
}

double SubgroupAccess::blocks(int block_bytes) const {
  double count = 0;
  for_blocks(block_bytes, [&](int64_t /*block*/) { ++count; });
  return count;
}

double SubgroupAccess::bank_passes(int banks) const {
  std::array<int, kSampledLanes> words{};
  for_blocks(kWordBytes, [&](int64_t word) { ++words.at(word % banks); });
  return std::ranges::max(words);
}

double SubgroupAccess::atomic_passes(int banks) const {
  std::array<int, kSampledLanes> lanes{};
  for (const int64_t address : addresses_) ++lanes.at(address / kWordBytes % banks);
  return std::ranges::max(lanes);
}

bool SubgroupAccess::is_aligned(double bytes) const {
  return std::ranges::all_of(
      addresses_, [&](int64_t address) { return address % static_cast<int64_t>(bytes) == 0; });
}

}  // namespace shortlist::kernels::analysis
