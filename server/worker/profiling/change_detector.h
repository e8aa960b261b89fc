#pragma once

#include <span>
#include <vector>

#include "server/worker/profiling/device_memory.h"

namespace shortlist::worker {

// The first component in which a memory differs from its initial contents.
struct Change {
  const DeviceMemory* memory;
  size_t component;
  double before;
  double now;
};

// Compares memories with their initial contents on the device, so that they never cross the bus.
class ChangeDetector {
 public:
  explicit ChangeDetector(const Context& context);

  // One for each memory that has changed. It waits for the queue.
  std::vector<Change> changes(std::span<const DeviceMemory* const> memories);

 private:
  Change locate(const DeviceMemory& memory, size_t block) const;

  const Context& context_;
  const LoadedProgram& program_;
  size_t group_;
  // A block's index for each memory, and how many it has room for.
  Buffer first_blocks_;
  size_t slots_ = 0;
};

}  // namespace shortlist::worker
