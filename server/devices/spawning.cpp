#include "server/devices/spawning.h"

#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <string_view>
#include <system_error>

#include "kernels/base/posix.h"
#include "server/worker/channel.h"

namespace shortlist::server {
namespace {

// How the variables start that the system, the drivers and the sanitizers read.
constexpr std::array kDriverVariables{"PATH=",
                                      "HOME=",
                                      "TMPDIR=",
                                      "LD_LIBRARY_PATH=",
                                      "XDG_CACHE_HOME=",
                                      "SHORTLIST_CUDA=",
                                      "CONDA_PREFIX=",
                                      "VIRTUAL_ENV=",
                                      "PYTHONPATH=",
                                      "OCL_",
                                      "OPENCL_",
                                      "OMP_",
                                      "POCL_",
                                      "CUDA_",
                                      "NVIDIA_",
                                      "GPU_",
                                      "AMD_",
                                      "HIP_",
                                      "HSA_",
                                      "ROCM_",
                                      "ROCR_",
                                      "NEO",
                                      "ZE_",
                                      "MESA_",
                                      "RUSTICL_",
                                      "OCLGRIND_",
                                      "ASAN_",
                                      "LSAN_",
                                      "TSAN_",
                                      "UBSAN_"};

std::vector<char*> worker_environment(const std::vector<std::string>& passed_on) {
  // Idle threads that spin would disturb timings on a CPU device.
  static std::string passive = "OMP_WAIT_POLICY=passive";
  std::vector<char*> variables{passive.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (std::ranges::count(passed_on, text.substr(0, text.find('='))) > 0 ||
        std::ranges::any_of(kDriverVariables,
                            [&](const char* start) { return text.starts_with(start); })) {
      variables.push_back(*variable);
    }
  }
  variables.push_back(nullptr);
  return variables;
}

}  // namespace

pid_t spawn_worker(int socket, const std::vector<std::string>& passed_on) {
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
                                worker_environment(passed_on).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + program);
  return process;
}

}  // namespace shortlist::server
