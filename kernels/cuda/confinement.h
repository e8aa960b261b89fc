#pragma once

#include <filesystem>
#include <functional>
#include <vector>

namespace shortlist::kernels::cuda {

// Does the work on a thread that can read no file outside the folders. That takes Landlock, which
// Linux has from 5.13 on; where it is missing or switched off, the thread can read any.
void run_confined(const std::vector<std::filesystem::path>& folders,
                  const std::function<void()>& work);

}  // namespace shortlist::kernels::cuda
