#include "server/worker/energy_counter.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

#include "kernels/base/error.h"

namespace shortlist::worker {
namespace {

// NVML_ERROR_NOT_SUPPORTED.
constexpr int kNotSupported = 3;

template <typename Function>
Function* find(const char* name) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw std::runtime_error(
        "libnvidia-ml.so.1, a part of NVIDIA's driver, is missing. A container gets it with the "
        "driver capability `utility`");
  }
  void* function = dlsym(library, name);
  if (function == nullptr) throw std::runtime_error(fmt::format("NVML is too old for {}", name));
  return reinterpret_cast<Function*>(function);
}

template <typename... Arguments>
void call(const char* name, Arguments... arguments) {
  const int status = find<int(Arguments...)>(name)(arguments...);
  if (status == 0) return;
  throw std::runtime_error(
      status == kNotSupported
          ? "NVML has no counter for it. Cards before Volta, and most virtual ones, have none"
          : fmt::format("{}: {}", name, find<const char*(int)>("nvmlErrorString")(status)));
}

}  // namespace

EnergyCounter::EnergyCounter(const v1::Device& device) {
  try {
    if (!device.architecture().starts_with("sm_") || !device.has_pci_address()) {
      throw std::runtime_error("only NVIDIA's GPUs have a counter that Shortlist reads");
    }
    call("nvmlInit_v2");
    call("nvmlDeviceGetHandleByPciBusId_v2", device.pci_address().c_str(), &card_);
    millijoules();
  } catch (const std::runtime_error& error) {
    throw kernels::BadInput(
        fmt::format("the energy of {} cannot be measured: {}", device.name(), error.what()));
  }
}

uint64_t EnergyCounter::millijoules() const {
  uint64_t total = 0;
  call("nvmlDeviceGetTotalEnergyConsumption", card_, &total);
  return total;
}

}  // namespace shortlist::worker
