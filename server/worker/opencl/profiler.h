#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/program/plan.h"
#include "server/worker/buffer_comparator.h"
#include "server/worker/fill.h"
#include "server/worker/opencl/bound_plan.h"
#include "server/worker/worker.pb.h"

namespace shortlist::worker {

// Tells the daemon what the worker is about to do.
using Announce = std::function<void(Step::Kind kind, size_t plan, size_t runs)>;

// One problem's buffers on the device, on which plans are verified and timed.
class Profiler {
 public:
  Profiler(const Context& context, const Prepare& request, Announce announce);

  // Fills the response's trials, its notes, and whether this profiler is spoilt.
  void measure(const Measure& request, Response& response);

 private:
  struct Entry;

  const cl::Program& program(const v1::Program& program);
  std::optional<Entry> try_out(const Measure& request, size_t index, Response& response);
  std::optional<std::string> guard_damage(const BoundPlan& plan) const;
  std::optional<std::string> mismatch();
  void adopt_outputs(Response& response);
  void time_in_turns(std::vector<Entry>& entries, const Measure& request);
  std::span<std::byte> read(const std::string& name);

  const Context& context_;
  Announce announce_;
  kernels::Task task_;
  Staging staging_;
  std::map<std::string, DeviceMemory> memories_;
  std::vector<kernels::Memory> outputs_;
  std::map<std::string, BufferComparator> comparators_;
  std::map<std::string, cl::Program> programs_;
  // The plan that is on the device, and so is to blame if the context fails.
  size_t running_ = 0;
};

}  // namespace shortlist::worker
