#pragma once

// The contents of a problem's buffers and images, on the host.

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "kernels/expression/element_type.h"
#include "kernels/program/plan.h"

namespace shortlist::worker {

// A NaN in every floating-point type.
inline constexpr unsigned char kPoison = 0xFF;

// The file of each blob.
using BlobFiles = std::map<std::string, std::string>;

// What a memory holds before a run. Throws BadInput if the fill does not fit it.
void fill_initial(const kernels::Task& task, const kernels::Memory& memory, const BlobFiles& blobs,
                  std::span<std::byte> bytes);
void fill(const kernels::Task& task, const kernels::Memory& memory, const v1::Fill& contents,
          const BlobFiles& blobs, std::span<std::byte> bytes);

}  // namespace shortlist::worker
