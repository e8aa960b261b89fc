#pragma once

#include <optional>
#include <vector>

#include "server/worker/profiling/cache_flusher.h"
#include "server/worker/profiling/problem_buffers.h"
#include "server/worker/profiling/program_cache.h"
#include "server/worker/profiling/verifier.h"
#include "server/worker/worker.pb.h"

namespace shortlist::worker {

// Has plans verified on one problem's buffers, and times those that pass.
class Profiler {
 public:
  Profiler(const Context& context, const Prepare& request, Announce announce);

  // Fills the response's trials, its doubts, and whether this profiler is spoilt.
  void measure(const Measure& request, Response& response);

 private:
  struct Entry;

  std::optional<Entry> try_out(const Measure& request, size_t index, Response& response);
  Verifier::Verdict verify(const Measure& request, size_t index, const BoundPlan& plan);
  void time_in_turns(std::vector<Entry>& entries, const Measure& request);
  std::vector<double> time(const BoundPlan& plan, size_t runs);
  double energy_j(const Entry& entry);

  const Context& context_;
  Announce announce_;
  ProgramCache programs_;
  ProblemBuffers buffers_;
  Verifier verifier_;
  // Absent if the cache is to stay warm.
  std::optional<CacheFlusher> flusher_;
  // The plan that is on the device, and so is to blame if the context fails.
  size_t running_ = 0;
};

}  // namespace shortlist::worker
