#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "server/worker/profiling/own_kernel.h"

namespace shortlist::worker {

// The kernels that measure a device, built with the sizes that suit it.
struct ProbeKernels {
  explicit ProbeKernels(const Context& context);

  // Reads `bytes` in all, passing again and again over the start of `data`. That must hold no
  // negative float. Both sizes are multiples of 64 KiB.
  std::unique_ptr<const OwnKernel> sweep(const Buffer& data, size_t bytes,
                                         size_t working_set_bytes) const;

  bool is_cpu;
  size_t vector_bytes;
  uint32_t lanes;
  size_t group;
  // A buffer of this size is far larger than the device's cache.
  size_t large_bytes;
  const LoadedProgram& program;
};

}  // namespace shortlist::worker
