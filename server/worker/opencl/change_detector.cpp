#include "server/worker/opencl/change_detector.h"

#include <algorithm>
#include <array>

#include "server/worker/fill.h"

namespace shortlist::worker {
namespace {

// What one work-item of compare.cl takes.
constexpr size_t kBlockBytes = 16;
// Enough to reach a GPU's bandwidth. It is fixed, since PoCL compiles again for each group size.
constexpr size_t kGroup = 256;
constexpr cl_uint kUnchanged = CL_UINT_MAX;

}  // namespace

ChangeDetector::ChangeDetector(const Context& context)
    : context_(context),
      kernel_(context.embedded("compare.cl"), "compare"),
      group_(
          std::min(kGroup, kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(context.device))) {}

std::vector<Change> ChangeDetector::changes(std::span<const DeviceMemory* const> memories) {
  if (memories.empty()) return {};
  std::vector<cl_uint> blocks(memories.size());
  const size_t blocks_bytes = blocks.size() * sizeof(cl_uint);
  if (slots_ < blocks.size()) {
    first_blocks_ = cl::Buffer(context_.context, CL_MEM_READ_WRITE, blocks_bytes);
    slots_ = blocks.size();
  }
  context_.queue.enqueueFillBuffer(first_blocks_, kUnchanged, 0, blocks_bytes);
  for (size_t slot = 0; slot < memories.size(); ++slot) {
    const DeviceMemory& memory = *memories[slot];
    const cl_ulong size_bytes = memory.layout().size_bytes();
    kernel_.setArg(0, memory.contents());
    kernel_.setArg(1, memory.initial());
    kernel_.setArg(2, size_bytes);
    kernel_.setArg(3, first_blocks_);
    kernel_.setArg(4, static_cast<cl_uint>(slot));
    const size_t groups = (size_bytes - 1) / (kBlockBytes * group_) + 1;
    context_.queue.enqueueNDRangeKernel(kernel_, cl::NullRange, groups * group_, group_);
  }
  context_.queue.enqueueReadBuffer(first_blocks_, CL_TRUE, 0, blocks_bytes, blocks.data());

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
  context_.queue.enqueueReadBuffer(memory.initial(), CL_TRUE, start, size, before.data());
  context_.queue.enqueueReadBuffer(memory.contents(), CL_TRUE, start, size, now.data());
  const kernels::ElementType type = element_type(memory.layout());
  const size_t differing = std::ranges::mismatch(before, now).in1 - before.begin();
  const size_t offset = std::min(differing, size - 1) / type.component_bytes * type.component_bytes;
  return {&memory, (start + offset) / type.component_bytes, kernels::decode(type, &before[offset]),
          kernels::decode(type, &now[offset])};
}

}  // namespace shortlist::worker
