#include "client/cuda/program.h"

#include <algorithm>
#include <array>

#include "kernels/cuda/compiler.h"

namespace shortlist::client::cuda {
namespace {

// Of a tensor core's tiles, and of the widest load.
constexpr size_t kLargestAlignment = 32;
// With these, a source can need an alignment without naming a type of the specs' that has it.
constexpr std::array kAligningWords{"align",    "asm",    "mma",    "memcpy_async",
                                    "longlong", "int128", "omplex", "cub"};

// Its variables' contents and its kernels' limit on shared memory are kept in the module.
bool changes_module(const v1::Plan& plan) {
  return std::ranges::any_of(plan.arguments(),
                             [](const auto& argument) { return !argument.symbol().empty(); }) ||
         std::ranges::any_of(plan.launches(),
                             [](const auto& launch) { return launch.shared_bytes() > 0; });
}

}  // namespace

Program::Program(std::shared_ptr<const AppContext> context, v1::Program record)
    : context_(std::move(context)),
      alignment_bound_(client::alignment_bound(record, kAligningWords, kLargestAlignment)),
      record_(std::move(record)) {
  if (record_.binary().empty()) compile();
}

void Program::compile() const {
  kernels::cuda::Compiler(context_->profile()).compile(record_);
  is_compiled_here_ = true;
}

SharedModule Program::load() const {
  try {
    return context_->make<kernels::cuda::Module>(record_);
  } catch (const kernels::cuda::DriverError& error) {
    if (is_compiled_here_ || error.status() == kernels::cuda::kOutOfMemory) throw;
  }
  compile();
  return context_->make<kernels::cuda::Module>(record_);
}

SharedModule Program::module_for(const v1::Plan& plan) const {
  const std::lock_guard lock(mutex_);
  if (changes_module(plan)) return load();
  if (!shared_) shared_ = load();
  return shared_;
}

}  // namespace shortlist::client::cuda
