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

// `source` is the buffer that `copy_of` names, if it names one. Throws BadInput if the fill does
// not fit the memory.
void fill(const kernels::Task& task, const kernels::Memory& memory, const v1::Fill& contents,
          const BlobFiles& blobs, const Components& source, std::span<std::byte> bytes);

// Which of an output's components `compare` leaves out, as Components::roles. Throws BadInput if
// the expression fails.
std::vector<Role> compared_components(const kernels::Task& task, const kernels::Memory& memory);

}  // namespace shortlist::worker
