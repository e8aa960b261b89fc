#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "client/core/launcher.h"
#include "client/cuda/aligned_copies.h"
#include "client/cuda/program.h"
#include "shortlist/cuda_plan.h"

namespace shortlist::client::cuda {

// Enqueues a choice's launches. The driver is given pointers to the arguments' values, so a launch
// only stores the buffers' addresses.
class Launcher final : public client::Launcher {
 public:
  Launcher(std::shared_ptr<const AppContext> context, Built choice);

  void launch(std::span<const DevicePointer> given, CUstream_st* stream);
  // A graph may still use the earlier one's kernels and scratch buffers.
  void succeed(std::unique_ptr<client::Launcher> earlier) override {
    earlier_ = std::move(earlier);
  }

 private:
  class Workspace;

  std::shared_ptr<Workspace> make_workspace();
  void enqueue(CUstream_st* stream);

  const kernels::cuda::Driver& driver_ = kernels::cuda::driver();
  const std::shared_ptr<const AppContext> context_;
  const Program& program_;
  // One for each of memories(). They stay at one address.
  std::vector<GivenBuffer> buffers_;

  // Launches that share scratch buffers or symbols must not overlap. On one stream they cannot, so
  // the first stream has a workspace to itself, at no cost. All others take turns at a second one.
  std::shared_ptr<Workspace> first_;
  std::optional<CUstream_st*> first_stream_;
  std::shared_ptr<Workspace> second_;

  std::unique_ptr<client::Launcher> earlier_;
};

}  // namespace shortlist::client::cuda
