#pragma once

#include "server/worker/opencl/context.h"

namespace shortlist::worker {

class OpenClProgram : public LoadedProgram {
 public:
  OpenClProgram(const OpenClContext& context, cl::Program program)
      : context_(context), program_(std::move(program)) {}

  std::unique_ptr<const Launches> bind(const v1::Plan& plan,
                                       std::span<const Buffer> buffers) const override;

 private:
  const OpenClContext& context_;
  cl::Program program_;
};

}  // namespace shortlist::worker
