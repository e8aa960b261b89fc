#pragma once

#include "server/worker/cuda/context.h"

namespace shortlist::worker {

class CudaProgram : public LoadedProgram {
 public:
  CudaProgram(const CudaContext& context, kernels::cuda::Module module)
      : context_(context), module_(std::move(module)) {}

  std::unique_ptr<const Launches> bind(const v1::Plan& plan,
                                       std::span<const Buffer> buffers) const override;

 private:
  const CudaContext& context_;
  kernels::cuda::Module module_;
};

}  // namespace shortlist::worker
