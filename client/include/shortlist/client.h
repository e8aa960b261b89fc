#pragma once

#include <memory>
#include <optional>
#include <string>

#include "shortlist/cuda_plan.h"
#include "shortlist/handles.h"
#include "shortlist/kernel.h"
#include "shortlist/padding.h"
#include "shortlist/plan.h"

namespace shortlist {

// Later versions add fields at the end of these structs, with defaults that change nothing.

struct ClientOptions {
  // A gRPC address, such as unix:/path or host:port. If empty it is SHORTLIST_SERVER, or else the
  // socket in SHORTLIST_HOME.
  std::string server = {};
};

// What the device's cache holds when a timed run starts: what the run before left, or none of the
// problem's data.
enum class Cache { kWarm, kCold };

// What is minimised for each run. Energy needs an NVIDIA GPU, and several seconds more.
enum class Objective { kTime, kEnergy };

// The tag changes with the struct's size, so that the library can tell apps' binaries apart.
struct [[gnu::abi_tag("v2")]] TuneOptions {
  // The search stops at the first of these three that it meets. With none, top_k is 10.
  std::optional<uint32_t> top_k = {};
  std::optional<double> seconds = {};
  // Stop once little more is to be gained.
  bool automatic = false;

  // "guided" if empty, "top-k", "exhaustive", "random" or "grouped".
  std::string strategy = {};
  uint64_t seed = 0;
  // Minimise the compile time plus this many launches, rather than one launch's time.
  std::optional<uint64_t> expected_launches = {};
  // For one run of a config, and for one build.
  std::optional<double> trial_timeout_seconds = {};
  std::optional<double> compile_timeout_seconds = {};
  // Measure afresh, whatever is stored.
  bool force = false;

  // Return a plan at once, and let it switch to the measured choice when that is ready.
  bool background = false;
  // Settle for the best so far after this long, waiting for the device included.
  std::optional<double> deadline_seconds = {};
  // For each of the daemon's workers, besides its copies of the problem's buffers.
  std::optional<uint32_t> worker_memory_mib = {};

  Cache cache = Cache::kWarm;
  Objective objective = Objective::kTime;
  // Share the benchmarks among the node's identical GPUs that are free.
  bool all_devices = false;
};

// An app's link to the daemon. It is safe to share among threads, and copies share all state. It
// remembers its latest answers, and holds on to their OpenCL contexts while it does.
class Client {
 public:
  // Connects when it first has to, and again if the daemon restarts.
  explicit Client(const ClientOptions& options = {});

  // The best config for the queue's device: from this client's memory, else from the daemon's
  // store, else measured. If the daemon is unavailable it is the last known choice or the default
  // config. The daemon measures on buffers of its own, and nothing is enqueued on `queue`. Each
  // call makes a new plan. Throws Error.
  Plan tune(cl_command_queue queue, const Kernel& kernel, const Problem& problem = {},
            const TuneOptions& options = {}) const;

  // The same for a CUDA kernel, on a CUstream or a cudaStream_t. The null, legacy and per-thread
  // streams are those of this thread's context or, if it has none yet, of the first device's.
  CudaPlan tune_cuda(CUstream_st* stream, const Kernel& kernel, const Problem& problem = {},
                     const TuneOptions& options = {}) const;

  // Measures which padding to allocate with, as one compromise for all the routines. It blocks, and
  // tunes each routine first. Throws Error.
  Padding pad(const std::vector<Routine>& routines, const TuneOptions& options = {}) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace shortlist
