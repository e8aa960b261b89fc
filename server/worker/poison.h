#pragma once

// What an `out` buffer without a fill holds before a run, so that unwritten components show.

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "server/worker/contents.h"

namespace shortlist::worker {

// A NaN in every floating-point type, and -1 or the largest value in an integer.
inline constexpr unsigned char kPoison = 0xFF;
// For guard zones and padding. Unlike poison it is no common result, and it changes when a kernel
// adds to it or copies poison over it.
inline constexpr unsigned char kCanary = 0xA5;

inline bool is_poison(const std::byte* component, size_t size) {
  return std::all_of(component, component + size,
                     [](std::byte byte) { return byte == std::byte{kPoison}; });
}

// The poison of a second run. A buffer's first half is high and its second half low, so that a
// kernel that takes a minimum or a maximum with what was there gets another result.
struct SecondPoison {
  using Pattern = std::array<std::byte, sizeof(double)>;

  SecondPoison(const kernels::ElementType& type, size_t size_bytes);

  size_t component_bytes;
  // Where the second half starts.
  size_t middle_bytes;
  // Each starts with one component.
  Pattern high{};
  Pattern low{};
};

// `first` started as kPoison and `second` as SecondPoison. Each compared component that both runs
// left alone becomes padding in `first`.
void mark_padding(Contents& first, const Contents& second);

// Whether padding lies only between rows of one length, as with a leading dimension.
bool is_between_rows(std::span<const Role> roles);

}  // namespace shortlist::worker
