#pragma once

// Finds NVRTC and the headers that go with it.

#include <filesystem>
#include <vector>

namespace shortlist::kernels::cuda {

struct Toolkit {
  std::filesystem::path nvrtc;
  // Empty if only NVRTC is installed. A kernel that includes nothing still builds.
  std::vector<std::filesystem::path> include_folders;
};

// The first NVRTC of at most this major version, since a driver cannot load what a later one makes.
// It looks in toolkits and in NVIDIA's pip packages, or only where SHORTLIST_CUDA says. Throws
// Unavailable, which lists those places.
Toolkit find_toolkit(int newest_major);

}  // namespace shortlist::kernels::cuda
