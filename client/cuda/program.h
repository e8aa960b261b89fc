#pragma once

#include <memory>
#include <mutex>

#include "client/cuda/context.h"
#include "kernels/cuda/module.h"

namespace shortlist::client::cuda {

using SharedModule = std::shared_ptr<const kernels::cuda::Module>;

// A binary for one context, which is loaded when a plan first needs it. It is safe to share among
// threads.
class Program final : public client::Program {
 public:
  // Compiles the record if it has no binary.
  Program(std::shared_ptr<const AppContext> context, v1::Program record);

  // A module that the plan can use without disturbing any other plan.
  SharedModule module_for(const v1::Plan& plan) const;
  // Enough for a buffer whose alignment the plan does not give.
  size_t alignment_bound() const { return alignment_bound_; }

 private:
  void compile() const;
  SharedModule load() const;

  const std::shared_ptr<const AppContext> context_;
  const size_t alignment_bound_;
  mutable std::mutex mutex_;
  mutable v1::Program record_;
  mutable bool is_compiled_here_ = false;
  mutable SharedModule shared_;
};

}  // namespace shortlist::client::cuda
