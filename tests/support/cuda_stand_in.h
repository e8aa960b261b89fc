#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace shortlist::testing {

// Makes the stand-in the CUDA driver of this process and of those that it starts. Call it before
// anything loads a driver. Returns the library, for dlsym.
inline void* use_cuda_stand_in() {
  static void* const library = [] {
    const char* programs = std::getenv("SHORTLIST_BIN");
    const std::string folder =
        std::string(programs == nullptr ? "build/bin" : programs) + "/../tests/cuda_driver";
    setenv("LD_LIBRARY_PATH", folder.c_str(), 1);
    void* loaded = dlopen((folder + "/libcuda.so.1").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (loaded == nullptr) throw std::runtime_error(dlerror());
    return loaded;
  }();
  return library;
}

}  // namespace shortlist::testing
