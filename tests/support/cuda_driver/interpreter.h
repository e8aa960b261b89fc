#pragma once

#include "tests/support/cuda_driver/ptx.h"

namespace stand_in {

struct Launch {
  Dimensions grid{1, 1, 1};
  Dimensions block{1, 1, 1};
  Dimensions cluster{1, 1, 1};
  unsigned shared_bytes = 0;
  bool is_cooperative = false;
  // Laid out as the kernel's parameters are.
  std::vector<char> arguments;
};

// Runs every thread to its end, and adds one to the clock for each instruction. Threads take turns,
// and a warp is in step only where it asks to be. Throws Failure if the kernel faults.
void run(const Kernel& kernel, const Launch& launch, uint64_t& clock);

}  // namespace stand_in
