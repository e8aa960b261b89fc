// NVML's energy counter. A launch takes a millijoule for each thread of one block, and like a
// card's counter, this one is brought up to date ten times a second.

#include <chrono>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "tests/support/cuda_driver/state.h"

namespace stand_in {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kStep{100};
// These are NVML's codes.
constexpr int kNoCounter = 3;
constexpr int kNoSuchCard = 6;

std::mutex counter_lock;
uint64_t spent = 0;
uint64_t shown = 0;
Clock::time_point next_step;

uint64_t add(uint64_t amount) {
  const std::scoped_lock held(counter_lock);
  if (const auto now = Clock::now(); now >= next_step) {
    shown = spent;
    next_step = now + kStep;
  }
  spent += amount;
  return shown;
}

}  // namespace

void spend_millijoules(uint64_t amount) { add(amount); }

CUDA_API nvmlInit_v2() { return 0; }

CUDA_API nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** card) {
  *card = &spent;
  return std::string_view(address).starts_with("0000:e") ? 0 : kNoSuchCard;
}

CUDA_API nvmlDeviceGetTotalEnergyConsumption(void* /*card*/, uint64_t* millijoules) {
  if (std::getenv("CUDA_STAND_IN_NO_ENERGY") != nullptr) return kNoCounter;
  *millijoules = add(0);
  return 0;
}

}  // namespace stand_in
