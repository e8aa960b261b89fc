#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "kernels/expression/element_type.h"

namespace shortlist::worker {

// Below this many components, starting threads costs more than a pass over them.
inline constexpr size_t kParallelComponents = 1 << 18;

// What verification asks of one component of an output.
enum class Role : uint8_t {
  kCompared,
  // Anything will do.
  kIgnored,
  // The reference leaves it unwritten, and so must a config.
  kPadding,
};

// A buffer's contents on the host, seen as numbers. It owns nothing.
struct Components {
  kernels::ElementType type;
  std::span<const std::byte> bytes;
  // Empty if all are compared.
  std::span<const Role> roles;

  size_t size() const { return bytes.size() / type.component_bytes; }
  bool is_float() const { return type.kind == kernels::ElementType::Kind::kFloat; }
  Role role(size_t i) const { return roles.empty() ? Role::kCompared : roles[i]; }
  const std::byte* at(size_t i) const { return &bytes[i * type.component_bytes]; }

  double value(size_t i) const {
    // The usual type is read without a call, since whole buffers pass through here.
    if (!is_float() || type.component_bytes != sizeof(float)) return kernels::decode(type, at(i));
    float number = 0;
    std::memcpy(&number, at(i), sizeof number);
    return number;
  }
  // 0, like any value that tells nothing of the scale, if it is not compared or not finite.
  double finite_value(size_t i) const {
    const double number = role(i) == Role::kCompared ? value(i) : 0;
    return std::isfinite(number) ? number : 0;
  }
};

// SplitMix64's finaliser, so that any component's random bits follow from its index alone.
inline uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

inline uint64_t random_bits(uint64_t seed, size_t i) { return mix(seed + i * 0x9e3779b97f4a7c15); }

}  // namespace shortlist::worker
