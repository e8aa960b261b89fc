#include "kernels/cuda/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

namespace shortlist::kernels::cuda {
namespace {

void* find_function(const char* name) {
  static void* const library = [] {
    void* loaded = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (loaded != nullptr) return loaded;
    throw Unavailable(fmt::format(
        "NVIDIA's driver is missing: it was looked for in LD_LIBRARY_PATH and the system's "
        "library folders ({})",
        dlerror()));  // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread
  }();
  return dlsym(library, name);
}

const Driver& entries() {
  static const Driver loaded{find_function};
  return loaded;
}

std::string describe(Status status) {
  const char* name = nullptr;
  entries().get_error_name.attempt(status, &name);
  return fmt::format("{} ({})", name == nullptr ? "error" : name, status);
}

}  // namespace

void throw_driver_error(Status status, const char* function) {
  if (find_function(function) == nullptr) {
    throw DriverError(status, fmt::format("NVIDIA's driver is too old to have {}", function));
  }
  throw DriverError(status, fmt::format("{}: {}", function, describe(status)));
}

const Driver& driver() {
  static const Driver& started = []() -> const Driver& {
    if (const Status status = entries().init.attempt(0); status != 0) {
      throw Unavailable(
          fmt::format("NVIDIA's driver, {}, does not start: {}. Check that `nvidia-smi` lists a "
                      "GPU, and that CUDA_VISIBLE_DEVICES does not hide it",
                      driver_file(), describe(status)));
    }
    return entries();
  }();
  return started;
}

std::string driver_file() {
  Dl_info info{};
  if (dladdr(find_function("cuInit"), &info) == 0) return "libcuda.so.1";
  return std::filesystem::weakly_canonical(info.dli_fname);
}

}  // namespace shortlist::kernels::cuda
