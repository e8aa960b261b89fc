#include "server/worker/profiling/change_detector.h"

#include <algorithm>
#include <array>

#include "server/worker/fill.h"
#include "server/worker/profiling/own_kernel.h"

namespace shortlist::worker {
namespace {

// What one work-item of the kernel `compare` takes.
constexpr size_t kBlockBytes = 16;
// Enough to reach a GPU's bandwidth. It is fixed, since PoCL compiles again for each group size.
constexpr size_t kGroup = 256;
constexpr uint32_t kUnchanged = UINT32_MAX;

}  // namespace

ChangeDetector::ChangeDetector(const Context& context)
    : context_(context),
      program_(context.own_program("compare", "")),
      group_(std::min<size_t>(kGroup, context.device().max_work_group_size())) {}

std::vector<Change> ChangeDetector::changes(std::span<const DeviceMemory* const> memories) {
  if (memories.empty()) return {};
  std::vector<uint32_t> blocks(memories.size());
  const size_t blocks_bytes = blocks.size() * sizeof(uint32_t);
  if (slots_ < blocks.size()) {
    first_blocks_ = context_.allocate(blocks_bytes);
    slots_ = blocks.size();
  }
  context_.fill(first_blocks_, std::as_bytes(std::span(&kUnchanged, 1)), 0, blocks_bytes);
  for (uint32_t slot = 0; slot < memories.size(); ++slot) {
    const DeviceMemory& memory = *memories[slot];
    const uint64_t size_bytes = memory.layout().size_bytes();
    const size_t groups = (size_bytes - 1) / (kBlockBytes * group_) + 1;
    OwnKernel(program_, "compare", groups * group_, group_, memory.contents(), memory.initial(),
              size_bytes, first_blocks_, slot)
        .launches()
        .enqueue();
  }
  context_.read(first_blocks_, 0, std::as_writable_bytes(std::span(blocks)));
  std::vector<Change> found;
  for (size_t slot = 0; slot < memories.size(); ++slot) {
    if (blocks[slot] != kUnchanged) found.push_back(locate(*memories[slot], blocks[slot]));
  }
  return found;
}

Change ChangeDetector::locate(const DeviceMemory& memory, size_t block) const {
  const size_t start = block * kBlockBytes;
  const size_t size = std::min<size_t>(kBlockBytes, memory.layout().size_bytes() - start);
  std::array<std::byte, kBlockBytes> before{};
  std::array<std::byte, kBlockBytes> now{};
  context_.read(memory.initial(), start, std::span(before).first(size));
  context_.read(memory.contents(), start, std::span(now).first(size));
  const kernels::ElementType type = element_type(memory.layout());
  const size_t differing = std::ranges::mismatch(before, now).in1 - before.begin();
  const size_t offset = std::min(differing, size - 1) / type.component_bytes * type.component_bytes;
  return {&memory, (start + offset) / type.component_bytes, kernels::decode(type, &before[offset]),
          kernels::decode(type, &now[offset])};
}

}  // namespace shortlist::worker
