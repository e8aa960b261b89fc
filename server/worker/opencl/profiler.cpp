#include "server/worker/opencl/profiler.h"

#include <algorithm>
#include <numeric>

#include "kernels/program/plan.h"
#include "server/worker/outputs.h"
#include "server/worker/timing.h"

namespace shortlist::worker {
namespace {

constexpr size_t kMaxLoadedPrograms = 32;
// A first run this long has no start-up cost worth repeating it for.
constexpr double kLongRunMs = 10;

void fail(v1::Trial& trial, v1::Trial::Status status, const std::string& message) {
  trial.set_status(status);
  trial.set_message(message);
}

// Short kernels vary by more than the finalists of a search differ, and more runs cost little.
constexpr size_t kMostRacedRuns = 120;
constexpr double kRaceMs = 6;

}  // namespace

// A plan that has passed verification.
struct Profiler::Entry {
  size_t index;
  BoundPlan plan;
  double first_run_ms;
  std::vector<double> times_ms;
};

Profiler::Profiler(const Context& context, const Prepare& request, Announce announce)
    : context_(context), announce_(std::move(announce)), task_(request.group()), staging_(context) {
  const BlobFiles blobs(request.blobs().begin(), request.blobs().end());
  outputs_ = server::outputs(task_);
  for (const kernels::Memory& memory : kernels::memories(task_)) {
    announce_(Step::OWN, 0, 0);
    const std::span<std::byte> bytes = staging_.bytes(memory.layout.size_bytes());
    fill_initial(task_, memory, blobs, bytes);
    memories_.try_emplace(memory.layout.name(), context, memory.layout).first->second.load(bytes);
    if (server::has_expected_data(memory)) {
      fill(task_, memory, memory.argument->expected(), blobs, bytes);
      comparators_.try_emplace(memory.layout.name(), task_, memory, bytes);
    }
  }
  context.queue.finish();
}

void Profiler::measure(const Measure& request, Response& response) {
  for (int i = 0; i < request.plans_size(); ++i) response.add_trials();
  try {
    std::vector<Entry> entries;
    for (int i = 0; i < request.plans_size(); ++i) {
      if (auto entry = try_out(request, i, response)) entries.push_back(std::move(*entry));
      if (response.spoilt()) return;
    }
    time_in_turns(entries, request);
    for (const Entry& entry : entries) {
      v1::Trial& trial = *response.mutable_trials(static_cast<int>(entry.index));
      trial.set_status(v1::Trial::OK);
      trial.mutable_times_ms()->Assign(entry.times_ms.begin(), entry.times_ms.end());
      if (!entry.times_ms.empty())
        trial.set_time_ms(std::round(median(entry.times_ms) * 1e6) / 1e6);
    }
  } catch (const LaunchError& error) {
    fail(*response.mutable_trials(static_cast<int>(running_)), v1::Trial::LAUNCH_FAILED,
         error.what());
    response.set_spoilt(true);
  } catch (const cl::Error& error) {
    // This is how a GPU reports a bad address.
    fail(*response.mutable_trials(static_cast<int>(running_)), v1::Trial::CRASHED,
         "the device failed while running it: " + describe(error));
    response.set_spoilt(true);
  }
}

const cl::Program& Profiler::program(const v1::Program& program) {
  if (const auto found = programs_.find(program.id()); found != programs_.end()) {
    return found->second;
  }
  if (programs_.size() == kMaxLoadedPrograms) programs_.clear();
  return programs_.emplace(program.id(), context_.load(program)).first->second;
}

std::optional<Profiler::Entry> Profiler::try_out(const Measure& request, size_t index,
                                                 Response& response) {
  running_ = index;
  const v1::Plan& plan = request.plans(static_cast<int>(index));
  v1::Trial& trial = *response.mutable_trials(static_cast<int>(index));
  try {
    announce_(Step::COMPILE, index, 0);
    BoundPlan bound(context_, plan, program(plan.program()), memories_);

    // Inputs too, in case an earlier config wrote where it should only read.
    announce_(Step::FIRST_RUN, index, 1);
    for (const auto& [name, memory] : memories_) memory.restore();
    const BoundPlan::Run run = bound.enqueue();
    context_.queue.finish();
    const double first_run_ms = elapsed_ms(run.first, run.last);

    if (request.skip_checks()) return Entry{index, std::move(bound), first_run_ms};

    announce_(Step::OWN, index, 0);
    std::optional<std::string> fault = guard_damage(bound);
    // There is no telling how far a stray write reached.
    response.set_spoilt(fault.has_value());
    if (!fault && request.adopt()) adopt_outputs(response);
    if (!fault) fault = mismatch();
    if (!fault) return Entry{index, std::move(bound), first_run_ms};
    fail(trial, v1::Trial::WRONG_RESULT, *fault);
  } catch (const cl::BuildError& error) {
    if (!is_programs_fault(error)) throw;
    fail(trial, v1::Trial::COMPILE_FAILED, build_log(error));
  } catch (const LaunchError& error) {
    // This throws if the context is lost, and then the config may not be to blame.
    context_.queue.finish();
    fail(trial, v1::Trial::LAUNCH_FAILED, error.what());
  }
  return std::nullopt;
}

std::optional<std::string> Profiler::guard_damage(const BoundPlan& plan) const {
  for (const auto* memories : {&memories_, &plan.scratch()}) {
    for (const auto& [name, memory] : *memories) {
      if (auto damage = memory.guard_damage()) return damage;
    }
  }
  return std::nullopt;
}

std::span<std::byte> Profiler::read(const std::string& name) {
  const DeviceMemory& memory = memories_.at(name);
  const std::span<std::byte> bytes = staging_.bytes(memory.layout().size_bytes());
  memory.read(bytes);
  return bytes;
}

std::optional<std::string> Profiler::mismatch() {
  for (const auto& [name, comparator] : comparators_) {
    if (auto fault = comparator.mismatch(read(name))) return fault;
  }
  return std::nullopt;
}

void Profiler::adopt_outputs(Response& response) {
  for (const kernels::Memory& output : outputs_) {
    if (server::has_expected_data(output)) continue;
    const std::string& name = output.layout.name();
    const BufferComparator& comparator =
        comparators_.insert_or_assign(name, BufferComparator(task_, output, read(name)))
            .first->second;
    if (comparator.is_all_nan()) {
      response.add_notes("the reference leaves '" + name +
                         "' unwritten or all NaN, so checking it shows little: look at the "
                         "arguments' order, access and fills");
    }
  }
}

void Profiler::time_in_turns(std::vector<Entry>& entries, const Measure& request) {
  if (request.min_runs() == 0) return;
  for (Entry& entry : entries) {
    if (request.best_ms() > 0 && entry.first_run_ms > std::max(kLongRunMs, 3 * request.best_ms())) {
      entry.times_ms.push_back(entry.first_run_ms);
    }
  }
  const auto needs_more = [&](const Entry& entry) {
    const bool is_cheap_to_race =
        entries.size() > 1 && entry.times_ms.size() < kMostRacedRuns &&
        std::reduce(entry.times_ms.begin(), entry.times_ms.end()) < kRaceMs;
    return is_cheap_to_race ||
           needs_more_runs(entry.times_ms, request.min_runs(), request.best_ms());
  };
  while (std::ranges::any_of(entries, needs_more)) {
    for (Entry& entry : entries) {
      // Short runs are queued back to back, so that none waits for the host.
      const size_t count = entry.first_run_ms < 1 ? 3 : 1;
      running_ = entry.index;
      announce_(Step::RUNS, entry.index, count);
      std::vector<BoundPlan::Run> runs;
      for (size_t i = 0; i < count; ++i) {
        for (const kernels::Memory& output : outputs_) memories_.at(output.layout.name()).restore();
        runs.push_back(entry.plan.enqueue());
      }
      context_.queue.finish();
      for (const BoundPlan::Run& run : runs) {
        entry.times_ms.push_back(elapsed_ms(run.first, run.last));
      }
    }
  }
}

}  // namespace shortlist::worker
