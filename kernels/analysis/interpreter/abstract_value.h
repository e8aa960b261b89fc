#pragma once

// The interpreter's values.
//
// A value is an affine form in the work-item's ids and the loops' counters, which are its
// directions. The form is held as the value at one point and at one step from there in each
// direction, so that `id % 16` and `min(i, n)` have their true slopes at that point too.

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/analysis/parser/syntax.h"

namespace shortlist::kernels::analysis {

// Indexes into Probes. Loops that are nested deeper than there is room for share the last.
inline constexpr int kHere = 0;
inline constexpr int kFirstLocalId = 1;
inline constexpr int kFirstGroupId = 4;
inline constexpr int kFirstLoop = 7;
inline constexpr int kProbeCount = 14;
using Probes = std::array<double, kProbeCount>;

// A set of directions.
using Directions = uint32_t;
constexpr Directions only(int direction) { return Directions{1} << direction; }
inline constexpr Directions kLocalIds = only(kFirstGroupId) - only(kFirstLocalId);
inline constexpr Directions kGroupIds = only(kFirstLoop) - only(kFirstGroupId);
inline constexpr Directions kLoops = only(kProbeCount) - only(kFirstLoop);

// Short integer vectors, such as an image's coordinates, are held as digits of one number.
inline constexpr double kLanePitch = 1 << 17;

// When a value is known. Of one that depends on data, only the slopes mean anything.
enum class Known : uint8_t { kNever, kAtLaunch, kOnceUnrolled, kAlways };

// For the buffer that is a kernel's parameter of this number.
constexpr uint32_t buffer_bit(size_t parameter) { return uint32_t{1} << (parameter % 32); }

// Where a value comes from.
struct Origin {
  Directions directions = 0;
  // A bit for each buffer whose contents went into it.
  uint32_t buffers = 0;
  // Whether more was done to those than to move and scale them.
  bool computed = false;

  bool is_plain_data() const { return buffers != 0 && !computed; }
  void add(const Origin& other);
};

struct AbstractValue {
  // Of a pointer, bytes from the start of its object.
  Probes at{};
  const Type* type = nullptr;
  Origin origin;
  // The directions in which the slope does not hold far.
  Directions bent = 0;
  Known known = Known::kAlways;
  // Of a pointer or an image.
  AddressSpace space = AddressSpace::kPrivate;
  int object = -1;

  double here() const { return at[kHere]; }
  double slope(int direction) const { return at[direction] - at[kHere]; }
  // The directions in which the slope is not 0.
  Directions moving() const;
  void forget(Directions directions);
  void limit(Known most) { known = most < known ? most : known; }
};

AbstractValue uniform(double value, const Type* type = int_type(), Known known = Known::kAlways);
// A value that is not known, and that jumps about in the given directions.
AbstractValue opaque(const Type* type, const Origin& origin, Directions jumps);
inline AbstractValue opaque(const Type* type, const Origin& origin = {}) {
  return opaque(type, origin, origin.directions);
}

// The type that C works in for two such operands.
const Type* common_type(const Type* a, const Type* b);
// A pointer counts as its offset.
AbstractValue combine(Operator op, const AbstractValue& a, const AbstractValue& b);
AbstractValue choose(const AbstractValue& condition, const AbstractValue& chosen,
                     const AbstractValue& otherwise);
void convert(AbstractValue& value, const Type* type);
AbstractValue lane_of(const AbstractValue& vector, int lane);

}  // namespace shortlist::kernels::analysis
