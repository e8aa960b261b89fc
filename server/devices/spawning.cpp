#include "server/devices/spawning.h"

#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <csignal>
#include <string_view>
#include <system_error>

#include "kernels/base/posix.h"
#include "server/worker/channel.h"

namespace shortlist::server {
namespace {

// How the variables start that the system, the drivers and the sanitizers read.
constexpr auto kDriverVariables = std::to_array<std::string_view>(
    {// The system's.
     "PATH=", "HOME=", "TMPDIR=", "TMP=", "TEMP=", "LD_LIBRARY_PATH=", "LIBRARY_PATH=", "XDG_",
     "DISPLAY=", "WAYLAND_DISPLAY=", "OMP_", "KMP_", "TBB", "HWLOC_", "LLVM_",
     // The loader's, and PoCL's and Oclgrind's.
     "OCL_", "OPENCL_", "POCL_", "OCLGRIND_",
     // NVIDIA's, and where its compiler is looked for.
     "CUDA_", "NVIDIA_", "__NV", "__GL",
     "SHORTLIST_CUDA=", "CONDA_PREFIX=", "VIRTUAL_ENV=", "PYTHONPATH=",
     // AMD's.
     "GPU_", "AMD_", "HIP_", "HSA_", "HSAKMT_", "ROC", "DEVICE_LIB_PATH=", "DEBUG_CLR_",
     // Intel's, for GPUs and for CPUs.
     "NEO", "IGC_", "ZE_", "ZES_", "ZET_", "ZEX_", "CL_", "cl_", "INTEL", "ONEAPI_", "SYCL_",
     "DPCPP_", "VOLCANO_",
     // Mesa's, and those of clvk and of the Vulkan drivers under it.
     "MESA_", "RUSTICL_", "CLOVER_", "CLC_", "DRI_", "GALLIUM_", "LIBGL_", "LP_", "NIR_", "RADEON",
     "RADV_", "R600_", "NOUVEAU_", "NVK_", "ANV_", "ZINK_", "PAN_", "ASAHI_", "FD_", "V3D_",
     "CLVK_", "VK_",
     // Arm's and Vivante's.
     "MALI_", "VIV_",
     // The sanitizers'.
     "ASAN_", "LSAN_", "TSAN_", "UBSAN_"});

bool is_for_drivers(std::string_view variable) {
  const std::string_view name = variable.substr(0, variable.find('='));
  for (const char* secret : {"TOKEN", "SECRET", "PASSW", "CREDENTIAL", "_KEY"}) {
    if (boost::icontains(name, secret)) return false;
  }
  // Intel's GPU driver reads hundreds that are named like OverrideDefaultFP64Settings.
  const bool is_camel_case =
      boost::all(name, boost::is_alnum()) && boost::all(name.substr(0, 1), boost::is_upper()) &&
      std::ranges::any_of(name, boost::is_lower()) && !boost::icontains(name, "ApiKey");
  return is_camel_case || std::ranges::any_of(kDriverVariables, [&](std::string_view start) {
           return variable.starts_with(start);
         });
}

std::vector<char*> worker_environment(const std::vector<std::string>& passed_on, bool compiles) {
  // Idle threads that spin would disturb timings on a CPU device.
  static std::string passive = "OMP_WAIT_POLICY=passive";
  std::vector<char*> variables{passive.data()};
  // NVIDIA's driver opens and closes a node's contexts one at a time. With one channel of each kind
  // that takes a third of the time, and a context that only builds uses none.
  static std::string compute_channels = "CUDA_DEVICE_MAX_CONNECTIONS=1";
  static std::string copy_channels = "CUDA_DEVICE_MAX_COPY_CONNECTIONS=1";
  if (compiles) variables.insert(variables.end(), {compute_channels.data(), copy_channels.data()});
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (std::ranges::count(passed_on, text.substr(0, text.find('='))) > 0 || is_for_drivers(text)) {
      variables.push_back(*variable);
    }
  }
  variables.push_back(nullptr);
  return variables;
}

}  // namespace

pid_t spawn_worker(int socket, const std::vector<std::string>& passed_on, bool compiles) {
  std::string program = kernels::program_folder() / "shortlist-worker";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, worker::kWorkerSocket);
  posix_spawn_file_actions_addclosefrom_np(&actions, worker::kWorkerSocket + 1);
  // In a group of its own, Ctrl-C in the daemon's terminal does not look like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  pid_t process = 0;
  const std::array<char*, 2> arguments{program.data(), nullptr};
  const int error = posix_spawn(&process, program.c_str(), &actions, &attributes, arguments.data(),
                                worker_environment(passed_on, compiles).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + program);
  return process;
}

}  // namespace shortlist::server
