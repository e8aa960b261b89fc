#pragma once

// Launches the kernels of buffers.cl.

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "kernels/expression/element_type.h"
#include "server/worker/profiling/own_kernel.h"

namespace shortlist::worker {

// What a group takes. So many components cross the bus in about the time that any read takes.
inline constexpr size_t kBlockComponents = 1 << 14;

inline size_t blocks_of(size_t components) {
  return (components + kBlockComponents - 1) / kBlockComponents;
}

enum class Kind : uint32_t { kUnsigned, kSigned, kIeee, kBfloat };

inline Kind kind_of(const kernels::ElementType& type) {
  using enum kernels::ElementType::Kind;
  if (type.kind == kFloat) return type.is_bfloat ? Kind::kBfloat : Kind::kIeee;
  return type.kind == kSigned ? Kind::kSigned : Kind::kUnsigned;
}

class BufferKernels {
 public:
  // The first for a context builds the program. Throws BuildError.
  explicit BufferKernels(const Context& context)
      : group_(std::min<size_t>(kGroup, context.device().max_work_group_size())),
        program_(context.own_program(
            "buffers", fmt::format("-DGROUP={} -DBLOCK={} -DHAS_DOUBLE={:d}", group_,
                                   kBlockComponents, context.device().has_double()))) {}

  template <typename... Arguments>
  void enqueue(const std::string& name, size_t groups, const Arguments&... arguments) const {
    OwnKernel(program_, name, groups * group_, group_, arguments...).launches().enqueue();
  }

 private:
  // Enough to fill a GPU's compute units, and within any driver's limit for a kernel.
  static constexpr size_t kGroup = 64;

  size_t group_;
  const LoadedProgram& program_;
};

}  // namespace shortlist::worker
