#include "server/worker/cuda/compute_mode.h"

#include "kernels/cuda/driver.h"
#include "kernels/cuda/query.h"

namespace shortlist::worker {
namespace {

// CU_DEVICE_ATTRIBUTE_COMPUTE_MODE and CU_COMPUTEMODE_EXCLUSIVE_PROCESS.
constexpr int kComputeMode = 20;
constexpr int kExclusiveProcess = 3;

}  // namespace

bool is_exclusive(const v1::Device& device) {
  if (!device.architecture().starts_with("sm_")) return false;
  try {
    const kernels::cuda::Driver& driver = kernels::cuda::driver();
    int count = 0;
    driver.device_get_count(&count);
    for (int i = 0; i < count; ++i) {
      int card = 0;
      driver.device_get(&card, i);
      if (kernels::cuda::query_device(card).pci_address() != device.pci_address()) continue;
      int mode = 0;
      driver.device_get_attribute(&mode, kComputeMode, card);
      return mode == kExclusiveProcess;
    }
    return false;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace shortlist::worker
