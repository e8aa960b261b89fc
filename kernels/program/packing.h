#pragma once

// Several configs in one program, so that they share what a compiler spends on starting.

#include <cstddef>
#include <span>
#include <string>

#include "shortlist/v1/choice.pb.h"

namespace shortlist::kernels {

// What the names of a pack's member start with.
std::string pack_prefix(size_t member);

// Plans of one spec as one program. Each member has its own macros, and a prefix on all that it
// declares at file scope. Names that only a macro declares are missed, and then the program does
// not compile.
v1::Program pack(std::span<const v1::Plan* const> members);

}  // namespace shortlist::kernels
