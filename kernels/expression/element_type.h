#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/base/value.h"

namespace shortlist::kernels {

// An argument's element type: an OpenCL C scalar or vector, or raw bytes.
struct ElementType {
  enum class Kind { kSigned, kUnsigned, kFloat, kBytes };

  Kind kind = Kind::kBytes;
  size_t component_bytes = 1;
  // As stored, so 4 for a vector of 3 that is not packed.
  size_t components = 1;
  // A float of two bytes that is the upper half of a `float`, and no `half`.
  bool is_bfloat = false;

  size_t bytes() const { return component_bytes * components; }
  // The OpenCL C name of one component, such as "half". For raw bytes it is "uchar".
  std::string component_name() const;
};

// Reads "float", "uchar4", "bfloat16", "bfloat162" or "bytes". "packed_float3" is CUDA's `float3`,
// which has no fourth component.
std::optional<ElementType> parse_type(std::string_view name);

// Writes one component. Throws BadInput if the value does not fit the type.
void encode(const ElementType& type, const Value& value, void* component);
double decode(const ElementType& type, const void* component);

}  // namespace shortlist::kernels
