// The calls of apps that were built with version 0.1's TuneOptions, which ends sooner.

#include "shortlist/client.h"

namespace shortlist::client {

struct FirstTuneOptions {
  std::optional<uint32_t> top_k;
  std::optional<double> seconds;
  bool automatic;
  std::string strategy;
  uint64_t seed;
  std::optional<uint64_t> expected_launches;
  std::optional<double> trial_timeout_seconds;
  std::optional<double> compile_timeout_seconds;
  bool force;
  bool background;
  std::optional<double> deadline_seconds;
  std::optional<uint32_t> worker_memory_mib;

  TuneOptions widened() const {
    return {top_k,
            seconds,
            automatic,
            strategy,
            seed,
            expected_launches,
            trial_timeout_seconds,
            compile_timeout_seconds,
            force,
            background,
            deadline_seconds,
            worker_memory_mib};
  }
};

// A member function is called as a plain one that takes the object first.
Plan first_tune(const Client& client, cl_command_queue queue, const Kernel& kernel, const Problem& problem, const FirstTuneOptions& options) asm(
    "_ZNK9shortlist6Client4tuneEP17_cl_command_queueRKNS_6KernelERKSt3mapINSt7__cxx1112basic_"
    "stringIcSt11char_traitsIcESaIcEEENS_5ValueESt4lessISC_ESaISt4pairIKSC_SD_EEERKNS_"
    "11TuneOptionsE");
Padding
first_pad(const Client& client, const std::vector<Routine>& routines, const FirstTuneOptions& options) asm(
    "_ZNK9shortlist6Client3padERKSt6vectorINS_7RoutineESaIS2_EERKNS_11TuneOptionsE");

Plan first_tune(const Client& client, cl_command_queue queue, const Kernel& kernel,
                const Problem& problem, const FirstTuneOptions& options) {
  return client.tune(queue, kernel, problem, options.widened());
}

Padding first_pad(const Client& client, const std::vector<Routine>& routines,
                  const FirstTuneOptions& options) {
  return client.pad(routines, options.widened());
}

}  // namespace shortlist::client
