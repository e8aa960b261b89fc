#include "server/worker/profiling/probe_kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace shortlist::worker {
namespace {

// As in the kernel `sweep`.
constexpr size_t kVectorsPerItem = 4;

}  // namespace

ProbeKernels::ProbeKernels(const Context& context)
    : is_cpu(context.device().type() != "gpu"),
      vector_bytes(is_cpu ? 64 : 16),
      lanes(std::bit_floor(std::clamp(context.device().native_vector_width(), 1U, 16U))),
      group(std::bit_floor(std::min(256U, context.device().max_work_group_size()))),
      large_bytes(std::bit_floor(std::min({uint64_t{is_cpu ? 128U : 512U} << 20,
                                           context.device().max_allocation_bytes() / 2,
                                           context.device().global_memory_bytes() / 8}))),
      program(context.own_program("probe",
                                  fmt::format("-DVECTOR=float{} -DLANES=float{}", vector_bytes / 4,
                                              lanes == 1 ? "" : std::to_string(lanes)))) {}

std::unique_ptr<const OwnKernel> ProbeKernels::sweep(const Buffer& data, size_t bytes,
                                                     size_t working_set_bytes) const {
  const size_t item_bytes = kVectorsPerItem * vector_bytes;
  const auto groups = static_cast<uint32_t>(working_set_bytes / (group * item_bytes));
  // It writes only if a sum is negative, so the data can stand in for its output.
  return std::make_unique<const OwnKernel>(program, "sweep", bytes / item_bytes, group, data, data,
                                           groups);
}

}  // namespace shortlist::worker
