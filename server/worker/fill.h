#pragma once

// The contents of a problem's buffers and images, on the host.

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/program/plan.h"
#include "server/worker/components.h"

namespace shortlist::worker {

// The file of each blob.
using BlobFiles = std::map<std::string, std::string>;

inline kernels::ElementType element_type(const v1::PlanArgument& layout) {
  return kernels::parse_type(layout.type()).value();
}

// What a memory holds before a run. Absent for an `out` without a fill, which is poisoned.
std::optional<v1::Fill> initial_fill(const kernels::Memory& memory);

// The range of a random fill. Component i follows from random_bits(seed, i).
struct RandomFill {
  // Throws BadInput if the range is empty, or does not fit the memory's type.
  RandomFill(const kernels::Task& task, const kernels::Memory& memory, const v1::Fill& contents);

  // For integers. There are 0 choices if there are 2^64.
  uint64_t first() const { return low.integer(); }
  uint64_t choices() const { return high.integer() - first() + 1; }
  // For reals, of which the range holds 2^53.
  double step() const { return (high.real() - low.real()) * 0x1p-53; }

  kernels::Value low;
  kernels::Value high;
  uint64_t seed;
};

// Whether it may have another value for each component.
bool uses_index(const std::string& expression);

// `source` is the buffer that `copy_of` names, if it names one. Throws BadInput if the fill does
// not fit the memory.
void fill(const kernels::Task& task, const kernels::Memory& memory, const v1::Fill& contents,
          const BlobFiles& blobs, const Components& source, std::span<std::byte> bytes);

// Which of an output's components `compare` leaves out, as Components::roles. Throws BadInput if
// the expression fails.
std::vector<Role> compared_components(const kernels::Task& task, const kernels::Memory& memory);

}  // namespace shortlist::worker
