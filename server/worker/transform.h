#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/expression/element_type.h"
#include "shortlist/v1/spec.pb.h"

namespace shortlist::worker {

// Rearranges or sums a buffer's elements in place. Vectors move whole, sort by their components in
// order, and sum lane by lane. NaNs sort last. Throws BadInput if a sum does not fit the type.
void transform(v1::Fill::Transform kind, const kernels::ElementType& type, uint64_t seed,
               std::span<std::byte> bytes);

}  // namespace shortlist::worker
