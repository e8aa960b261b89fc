#include "kernels/cuda/toolkit.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdlib>
#include <string>

#include "kernels/cuda/driver.h"

namespace shortlist::kernels::cuda {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// Earlier versions cannot say which architectures they know.
constexpr int kOldestMajor = 12;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

Paths from_environment(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets any
  std::vector<std::string> parts;
  if (text != nullptr) boost::split(parts, std::string(text), boost::is_any_of(":"));
  std::erase(parts, "");
  return {parts.begin(), parts.end()};
}

// The entries whose names start so, the last in the alphabet first.
Paths entries(const fs::path& folder, std::string_view start) {
  Paths found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(start)) found.push_back(entry.path());
  }
  std::ranges::sort(found, std::greater());
  return found;
}

// The folders above the `bin` folders on the PATH that have this program.
Paths prefixes_of(const char* program) {
  Paths found;
  for (const fs::path& folder : from_environment("PATH")) {
    if (is_there(folder / program)) found.push_back((folder / program).parent_path().parent_path());
  }
  return found;
}

// Each is a toolkit, a folder of libraries, or the `nvidia` folder of pip's packages.
Paths places() {
  if (Paths chosen = from_environment("SHORTLIST_CUDA"); !chosen.empty()) return chosen;
  Paths all;
  const auto add = [&](const Paths& more) {
    for (const fs::path& place : more) {
      if (std::ranges::count(all, place) == 0) all.push_back(place);
    }
  };
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) add(from_environment(name));
  add(prefixes_of("nvcc"));
  add({"/usr/local/cuda", "/opt/cuda"});
  add(entries("/usr/local", "cuda-"));

  // A wheel puts this code among the packages that are to be searched.
  if (Dl_info self{}; dladdr(reinterpret_cast<const void*>(&find_toolkit), &self) != 0) {
    std::error_code ignored;
    for (fs::path folder = fs::absolute(self.dli_fname, ignored); folder.has_relative_path();
         folder = folder.parent_path()) {
      if (folder.string().ends_with("-packages")) add({folder / "nvidia"});
    }
  }
  for (const fs::path& folder : from_environment("PYTHONPATH")) add({folder / "nvidia"});
  Paths pythons = prefixes_of("python3");
  for (const char* name : {"CONDA_PREFIX", "VIRTUAL_ENV"}) {
    for (const fs::path& prefix : from_environment(name)) pythons.insert(pythons.begin(), prefix);
  }
  for (const fs::path& home : from_environment("HOME")) pythons.push_back(home / ".local");
  pythons.emplace_back("/usr/local");
  for (const fs::path& prefix : pythons) {
    for (const fs::path& library : entries(prefix / "lib", "python3")) {
      for (const char* packages : {"site-packages", "dist-packages"}) {
        if (is_there(library / packages)) add({library / packages / "nvidia"});
      }
    }
  }
  add(from_environment("LD_LIBRARY_PATH"));
  add({"/usr"});
  return all;
}

Paths include_folders(const fs::path& place, const fs::path& libraries) {
  Paths found;
  const auto add = [&](const fs::path& folder, const char* sign) {
    const auto is_same = [&](const fs::path& other) { return fs::equivalent(folder, other); };
    if (is_there(folder / sign) && std::ranges::none_of(found, is_same)) found.push_back(folder);
  };
  Paths roots{libraries.parent_path(), place, place / "targets/x86_64-linux",
              place / "targets/sbsa-linux"};
  // CUDA 12's pip packages have a folder each.
  if (libraries == place / "cuda_nvrtc/lib") {
    roots = {place / "cuda_runtime", place / "cuda_nvcc", place / "cuda_cccl"};
  }
  for (const fs::path& root : roots) {
    for (const char* sign : {"cuda_fp16.h", "crt/mma.h", "cuda/std"}) add(root / "include", sign);
    add(root / "include/cccl", "cuda/std");
  }
  return found;
}

}  // namespace

Toolkit find_toolkit(int newest_major) {
  const Paths all = places();
  std::string too_new;
  for (const fs::path& place : all) {
    // The newest that the driver can use, and one more to tell the user about.
    for (int major = newest_major + 1; major >= kOldestMajor; --major) {
      const std::string pip = fmt::format("cu{}/lib", major);
      for (const char* folder : {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu",
                                 pip.c_str(), "cuda_nvrtc/lib", ""}) {
        const fs::path file = place / folder / fmt::format("libnvrtc.so.{}", major);
        if (!is_there(file)) continue;
        if (major <= newest_major) return {file, include_folders(place, file.parent_path())};
        too_new = fmt::format(" ({} is too new for this driver)", file.string());
      }
    }
  }
  const std::vector<std::string> names(all.begin(), all.end());
  throw Unavailable(fmt::format(
      "CUDA's compiler, NVRTC, is missing{0}. Install the CUDA toolkit and set CUDA_HOME, or run "
      "`pip install 'cuda-toolkit[nvrtc,cudart,{1},cccl]=={2}.*'`, and restart any daemon. "
      "libnvrtc.so.{2} was looked for under {3}",
      too_new, newest_major > kOldestMajor ? "crt" : "nvcc", std::max(newest_major, kOldestMajor),
      fmt::join(names, ", ")));
}

}  // namespace shortlist::kernels::cuda
