#include "server/worker/profiling/profiler.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"
#include "server/worker/profiling/energy_meter.h"
#include "server/worker/timing.h"

namespace shortlist::worker {
namespace {

// Runs under a millisecond are queued back to back, so that their launches do not wait for the
// host. A batch is just enough for a median.
constexpr double kShortRunMs = 1;
constexpr size_t kBatch = kRobustRuns;
// Short kernels vary by more than the finalists of a search differ, and more runs cost little.
constexpr size_t kMostRacedRuns = 120;
constexpr double kRaceMs = 6;
// While energy is measured, the device goes idle only between batches, for a thousandth of this.
constexpr double kEnergyBatchMs = 20;
// Drivers' queues hold about this many launches.
constexpr double kMostQueuedRuns = 1000;

// The check's program does not build for a config.
class CheckBuildError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

void fail(v1::Trial& trial, v1::Trial::Status status, const std::string& message) {
  trial.set_status(status);
  trial.set_message(message);
}

bool is_same_program(const v1::Program& first, const v1::Program& second) {
  return first.build_options() == second.build_options() && first.source() == second.source() &&
         std::ranges::equal(first.names(), second.names());
}

}  // namespace

// A plan that has passed verification, and has run at least once.
struct Profiler::Entry {
  size_t index;
  BoundPlan plan;
  bool is_short;
  std::vector<double> times_ms;
};

Profiler::Profiler(const Context& context, const Prepare& request, Announce announce)
    : context_(context),
      announce_(std::move(announce)),
      programs_(context),
      buffers_(context, request, announce_),
      verifier_(context, buffers_, announce_) {
  if (request.group().cache() == v1::COLD) flusher_.emplace(context, request.group().device());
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
    if (context_.is_timed_on_host()) {
      response.add_notes(
          "this driver's timers do not work, so runs are timed on the host, and each time includes "
          "what it takes to launch and to wait");
    }
    std::vector<double> energies_j;
    if (request.objective() == v1::ENERGY) {
      for (const Entry& entry : entries) energies_j.push_back(energy_j(entry));
    }
    for (const Entry& entry : entries) {
      v1::Trial& trial = *response.mutable_trials(static_cast<int>(entry.index));
      trial.set_status(v1::Trial::OK);
      trial.mutable_times_ms()->Assign(entry.times_ms.begin(), entry.times_ms.end());
      if (!entry.times_ms.empty())
        trial.set_time_ms(std::round(median(entry.times_ms) * 1e6) / 1e6);
      if (!energies_j.empty()) trial.set_energy_j(energies_j[&entry - entries.data()]);
    }
  } catch (const LaunchError& error) {
    fail(*response.mutable_trials(static_cast<int>(running_)), v1::Trial::LAUNCH_FAILED,
         error.what());
    response.set_spoilt(true);
  } catch (const DeviceError& error) {
    // This is how a GPU reports a bad address.
    fail(*response.mutable_trials(static_cast<int>(running_)), v1::Trial::CRASHED,
         std::string("the device failed while running it: ") + error.what());
    response.set_spoilt(true);
  }
}

std::optional<Profiler::Entry> Profiler::try_out(const Measure& request, size_t index,
                                                 Response& response) {
  running_ = index;
  const v1::Plan& plan = request.plans(static_cast<int>(index));
  v1::Trial& trial = *response.mutable_trials(static_cast<int>(index));
  try {
    announce_(Step::COMPILE, index, 0);
    BoundPlan bound(context_, plan, *programs_.load(plan.program()), buffers_.memories());
    Verifier::Verdict verdict{};
    if (request.skip_checks()) {
      announce_(Step::FIRST_RUN, index, 1);
      verdict.first_run_ms = time(bound, 1).front();
    } else {
      verdict = verify(request, index, bound);
    }
    for (const std::string& doubt : verdict.doubts) response.add_doubts(doubt);
    return Entry{index, std::move(bound), verdict.first_run_ms < kShortRunMs};
  } catch (const StrayWrite& error) {
    fail(trial, v1::Trial::WRONG_RESULT, error.what());
    response.set_spoilt(true);
  } catch (const WrongResult& error) {
    fail(trial, v1::Trial::WRONG_RESULT, error.what());
  } catch (const CheckBuildError& error) {
    fail(trial, v1::Trial::COMPILE_FAILED, error.what());
  } catch (const BuildError& error) {
    fail(trial, v1::Trial::COMPILE_FAILED, error.what());
  } catch (const LaunchError& error) {
    // This throws if the context is lost, and then the config may not be to blame.
    context_.finish();
    fail(trial, v1::Trial::LAUNCH_FAILED, error.what());
  }
  return std::nullopt;
}

Verifier::Verdict Profiler::verify(const Measure& request, size_t index, const BoundPlan& plan) {
  const kernels::Task& task = buffers_.task();
  std::optional<v1::Plan> check_plan;
  std::optional<BoundPlan> check;
  if (request.is_reference() ? kernels::check_follows_reference(task) : task.spec().has_check()) {
    const int place = static_cast<int>(index);
    if (place >= request.configs_size()) throw std::logic_error("a plan came without its config");
    try {
      check_plan =
          kernels::make_check_plan(task, kernels::from_proto(request.configs(place).values()));
      // A check in the config's own source may be in the binary that is already loaded.
      const v1::Program& own = request.plans(place).program();
      const v1::Program& needed = check_plan->program();
      check.emplace(context_, *check_plan,
                    *programs_.load(is_same_program(own, needed) ? own : needed),
                    buffers_.memories(), &plan);
    } catch (const BuildError& error) {
      throw CheckBuildError(std::string("the checking kernels do not compile: ") + error.what());
    } catch (const kernels::BadInput& error) {
      throw LaunchError(fmt::format("in the check, {}", error.what()));
    } catch (const LaunchError& error) {
      throw LaunchError(fmt::format("in the check, {}", error.what()));
    }
  }
  const Candidate candidate{index, plan, check ? &*check : nullptr, request.is_reference(),
                            request.is_second_check()};
  return request.adopt() ? verifier_.adopt(candidate) : verifier_.verify(candidate);
}

// No first run is among the times, since a driver may compile a kernel when it is first launched.
void Profiler::time_in_turns(std::vector<Entry>& entries, const Measure& request) {
  if (request.min_runs() == 0) return;
  const auto needs_more = [&](const Entry& entry) {
    const double flushing_ms = flusher_ ? flusher_->time_ms() * entry.times_ms.size() : 0;
    const bool is_cheap_to_race =
        entries.size() > 1 && entry.times_ms.size() < kMostRacedRuns &&
        std::reduce(entry.times_ms.begin(), entry.times_ms.end(), flushing_ms) < kRaceMs;
    return is_cheap_to_race ||
           needs_more_runs(entry.times_ms, request.min_runs(), request.best_ms());
  };
  while (std::ranges::any_of(entries, needs_more)) {
    for (Entry& entry : entries) {
      const size_t runs = entry.is_short ? kBatch : 1;
      running_ = entry.index;
      announce_(Step::RUNS, entry.index, runs);
      const std::vector<double> times_ms = time(entry.plan, runs);
      if (!entry.is_short && entry.times_ms.empty() && times_ms.front() < kShortRunMs) {
        // Its first run was long only by a compile. It starts again, in batches like its rivals.
        entry.is_short = true;
      } else {
        entry.times_ms.insert(entry.times_ms.end(), times_ms.begin(), times_ms.end());
      }
    }
  }
}

std::vector<double> Profiler::time(const BoundPlan& plan, size_t runs) {
  std::vector<Launches::Timer> timers;
  for (size_t i = 0; i < runs; ++i) {
    buffers_.start_run();
    if (flusher_) flusher_->enqueue();
    timers.push_back(plan.enqueue());
  }
  context_.finish();
  std::vector<double> times_ms(runs);
  std::ranges::transform(timers, times_ms.begin(), [](const auto& timer) { return timer(); });
  return times_ms;
}

double Profiler::energy_j(const Entry& entry) {
  running_ = entry.index;
  announce_(Step::OWN, entry.index, 0);
  // Restoring counts as the kernel's energy, so outputs that no kernel reads are left as they are.
  std::vector<const DeviceMemory*> read_outputs;
  for (const kernels::Memory& output : buffers_.outputs()) {
    const std::string& name = output.layout.name();
    if (!buffers_.is_poisoned(name)) read_outputs.push_back(&buffers_.memory(name));
  }
  const double run_ms = median(entry.times_ms) + (flusher_ ? flusher_->time_ms() : 0);
  const auto runs = static_cast<size_t>(std::clamp(kEnergyBatchMs / run_ms, 1.0, kMostQueuedRuns));
  return joules_per_run(EnergyCounter(context_.device()), [&] {
    announce_(Step::RUNS, entry.index, runs);
    for (size_t i = 0; i < runs; ++i) {
      for (const DeviceMemory* output : read_outputs) output->restore();
      if (flusher_) flusher_->enqueue();
      entry.plan.enqueue_untimed();
    }
    context_.finish();
    return runs;
  });
}

}  // namespace shortlist::worker
