#pragma once

// The interpreter's values.
//
// A value is an affine form in the work-item's ids and the loops' counters, which are its
// directions. The form is held as the value at one point and at one step from there in each
// direction, so that `id % 16` and `min(i, n)` have their true slopes at that point too. It also
// holds the value of some other work-items of the group, which shows how a subgroup's accesses
// fall.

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
inline constexpr int kDirectionCount = 14;

// The sampled work-items: the first 32, then the first of each doubling up to 1024.
inline constexpr int kSampledLanes = 32;
inline constexpr int kSampleCount = kSampledLanes + 5;
constexpr int sampled_id(int sample) {
  return sample < kSampledLanes ? sample : kSampledLanes << (sample - kSampledLanes);
}
// A bit for each sample. Beyond the lanes, a bit says whether any lane of that subgroup is meant.
using SampleMask = uint64_t;
inline constexpr SampleMask kLaneBits = (SampleMask{1} << kSampledLanes) - 1;
constexpr bool has_sample(SampleMask mask, int sample) { return ((mask >> sample) & 1) != 0; }

using Probes = std::array<double, kDirectionCount + kSampleCount>;
// How many steps there are in each direction.
using Extents = std::array<double, kDirectionCount>;

// A set of directions.
using Directions = uint32_t;
constexpr Directions only(int direction) { return Directions{1} << direction; }
inline constexpr Directions kLocalIds = only(kFirstGroupId) - only(kFirstLocalId);
inline constexpr Directions kGroupIds = only(kFirstLoop) - only(kFirstGroupId);
inline constexpr Directions kLoops = only(kDirectionCount) - only(kFirstLoop);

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
  // Whether it is straight from a multiplication, so that an addition fuses with that.
  bool is_product = false;
  // Of a struct whose fields are followed, an index into the interpreter's records.
  int record = -1;

  double here() const { return at[kHere]; }
  double slope(int direction) const { return at[direction] - at[kHere]; }
  double of_sample(int sample) const { return at[kDirectionCount + sample]; }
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

// Makes an opaque value the same in work-items that have read it from the same address.
void follow_address(AbstractValue& value, const AbstractValue& address);

// The type that C works in for two such operands.
const Type* common_type(const Type* a, const Type* b);
// A pointer counts as its offset.
AbstractValue combine(Operator op, const AbstractValue& a, const AbstractValue& b);
AbstractValue choose(const AbstractValue& condition, const AbstractValue& chosen,
                     const AbstractValue& otherwise);
void convert(AbstractValue& value, const Type* type);
AbstractValue lane_of(const AbstractValue& vector, int lane);

}  // namespace shortlist::kernels::analysis
