#pragma once

#include <string>
#include <vector>

#include "server/worker/contents.h"
#include "server/worker/profiling/device_memory.h"

namespace shortlist::worker {

// What a buffer on the device holds. Surveys and searches run there, and need BufferKernels.
class DeviceContents : public Contents {
 public:
  // A read is valid until the next use of `staging`.
  DeviceContents(const Context& context, Staging& staging, const v1::PlanArgument& layout,
                 Buffer buffer);

  Components read(Range range) const override;
  Survey survey(std::span<const Stratum> strata, std::span<const double> sentinels) const override;
  std::vector<Range> parts() const override;
  // `got` is on the same device.
  std::vector<Range> parts_unlike(const Contents& got, Bounds bounds,
                                  bool checks_padding) const override;
  std::vector<Range> parts_like_poison(Bounds bounds) const override;

 private:
  void take_roles() override;
  uint32_t component_bytes() const { return type().component_bytes; }
  uint32_t has_roles() const { return roles().empty() ? 0 : 1; }
  template <typename... Arguments>
  std::vector<Range> flagged_by(const std::string& kernel, const Arguments&... arguments) const;

  const Context& context_;
  Staging& staging_;
  Buffer buffer_;
  // If there are none it is `buffer_`, so that the kernels have an argument.
  Buffer roles_;
  // A byte for each block. It is made on first use.
  mutable Buffer flags_;
};

}  // namespace shortlist::worker
