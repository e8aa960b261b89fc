#include "server/bench.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/error.h"
#include "kernels/records.h"
#include "server/outputs.h"

namespace shortlist::server {
namespace {

using kernels::BadInput;

constexpr uint32_t kMinRuns = 5;
constexpr uint32_t kMinRacedRuns = 9;
// A reference is written to be plainly right, not fast.
constexpr double kReferencePatience = 10;
// At least the worker's guard zones.
constexpr uint64_t kOverheadBytes = 128 << 10;

std::string size_text(uint64_t bytes) {
  return fmt::format("{} bytes ({:.1f} GiB)", bytes, static_cast<double>(bytes) / (1 << 30));
}

}  // namespace

void check_runnable(const kernels::Task& task) {
  if (!task.spec().cannot_run().empty()) {
    throw BadInput(
        fmt::format("'{}' cannot be run: {}", task.spec().name(), task.spec().cannot_run()));
  }
  const v1::Device& device = task.device();
  uint64_t total = 0;
  for (const kernels::Memory& memory : task.memories()) {
    const v1::PlanArgument& layout = memory.layout;
    if (layout.size_bytes() > device.max_allocation_bytes() - kOverheadBytes) {
      throw BadInput(
          fmt::format("argument '{}' takes {}, but the limit for one buffer on {} is {}: tune a "
                      "smaller problem",
                      layout.name(), size_text(layout.size_bytes()), device.name(),
                      size_text(device.max_allocation_bytes())));
    }
    if (layout.kind() == v1::Argument::IMAGE && !device.has_images()) {
      throw BadInput(fmt::format("argument '{}' is an image, and {} has none: pick another device",
                                 layout.name(), device.name()));
    }
    total += layout.size_bytes();
  }
  if (2 * total > device.global_memory_bytes()) {
    throw BadInput(fmt::format(
        "the arguments take {}, and tuning keeps a second copy to restore them from, but {} has "
        "{}: tune a smaller problem",
        size_text(total), device.name(), size_text(device.global_memory_bytes())));
  }
}

Bench::Bench(const Device::Turn& turn, datasets::Store& store, const Blobs& blobs,
             kernels::Task task, const Limits& limits, const Caller& caller)
    : runner_(turn.runner()),
      builders_(turn.device().builders()),
      is_cpu_(turn.device().is_cpu()),
      store_(store),
      task_(std::move(task)),
      limits_(limits),
      caller_(caller),
      default_config_(kernels::default_config(task_)) {
  // If even the default has no plan, the spec is at fault and not one config.
  task_.plan(default_config_.config);

  worker::Prepare& prepare = *preparation_.mutable_prepare();
  *prepare.mutable_group() = task_.group();
  for (const kernels::Memory& memory : task_.memories()) {
    for (const v1::Fill* fill : {&memory.argument->fill(), &memory.argument->expected()}) {
      if (!fill->has_blob()) continue;
      const auto file = blobs.find(fill->blob());
      if (!file) {
        throw BadInput(
            fmt::format("the data of argument '{}' has not been uploaded", memory.layout.name()));
      }
      (*prepare.mutable_blobs())[fill->blob()] = *file;
    }
  }

  needs_reference_ = !std::ranges::all_of(outputs(task_), has_expected_data);
  if (needs_reference_) reference_ = task_.reference_plan(default_config_.config);
  if (reference_) {
    builders_.identify(*reference_->mutable_program());
    reference_build_ = builders_.submit(reference_->program(), limits_);
  }
}

Bench::Entry Bench::start_build(const kernels::Config& config) {
  v1::Program program;
  try {
    program = task_.plan(config).program();
  } catch (const BadInput& error) {
    return {config, nullptr, error.what()};
  }
  builders_.identify(program);
  return {config, builders_.submit(std::move(program), limits_)};
}

v1::Plan Bench::plan(const kernels::Config& config) const {
  v1::Plan plan = task_.plan(config);
  builders_.identify(*plan.mutable_program());
  add_binary(*plan.mutable_program());
  return plan;
}

void Bench::add_binary(v1::Program& program) const {
  if (const auto cached = store_.program(program.id())) program.MergeFrom(*cached);
}

void Bench::wait_for(const Build& build) {
  // On a CPU device, any build would disturb the timing.
  builders_.wait_until([&] { return build.is_done() && (!is_cpu_ || builders_.is_idle()); },
                       caller_);
}

void Bench::prepare() {
  if (is_prepared_) return;
  runner_.call(preparation_, limits_, caller_);
  is_prepared_ = true;
  if (reference_) run_reference();
}

void Bench::release() {
  is_prepared_ = false;
  if (!runner_.is_running()) return;
  worker::Request request;
  request.set_release(true);
  runner_.call(request, limits_, caller_);
}

void Bench::run_reference() {
  v1::Trial outcome;
  outcome.set_status(v1::Trial::OK);
  if (reference_build_) {
    wait_for(*reference_build_);
    outcome = reference_build_->outcome();
    add_binary(*reference_->mutable_program());
  }
  if (outcome.status() == v1::Trial::OK) {
    worker::Measure measure;
    *measure.add_plans() = *reference_;
    measure.set_adopt(true);
    outcome = run(measure, {limits_.compile, limits_.trial * kReferencePatience}).front();
  }
  if (outcome.status() != v1::Trial::OK) {
    throw std::runtime_error(fmt::format("the reference failed ({}): {}",
                                         kernels::status_name(outcome.status()),
                                         outcome.message()));
  }
}

// Its status is OK if the config can be run.
v1::Trial Bench::built_trial(const Entry& entry) {
  v1::Trial trial;
  if (entry.build) {
    wait_for(*entry.build);
    trial = entry.build->outcome();
  } else {
    trial.set_status(v1::Trial::LAUNCH_FAILED);
    trial.set_message(entry.plan_error);
  }
  *trial.mutable_config() = kernels::to_proto(entry.config);
  return trial;
}

v1::Trial Bench::measure(const Entry& entry, double best_ms) {
  v1::Trial trial = built_trial(entry);
  if (trial.status() != v1::Trial::OK) return trial;
  prepare();
  worker::Measure measure;
  *measure.add_plans() = plan(entry.config);
  measure.set_adopt(lacks_reference());
  measure.set_best_ms(best_ms);
  measure.set_min_runs(kMinRuns);
  trial.MergeFrom(run(measure, limits_).front());

  if (measure.adopt() && trial.status() == v1::Trial::OK) {
    reference_ = measure.plans(0);
    if (entry.config != default_config_.config) {
      caller_.note(
          "the default config failed and the spec has no reference, so outputs are "
          "checked against those of " +
          kernels::to_string(entry.config));
    }
  }
  return trial;
}

std::vector<v1::Trial> Bench::race(std::span<const Entry> entries) {
  std::vector<v1::Trial> trials;
  for (const Entry& entry : entries) trials.push_back(built_trial(entry));
  // One entry's crash takes the others' times with it, and then they go again.
  for (bool is_whole = false; !is_whole;) {
    worker::Measure measure;
    measure.set_min_runs(kMinRacedRuns);
    std::vector<v1::Trial*> running;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (trials[i].status() != v1::Trial::OK) continue;
      *measure.add_plans() = plan(entries[i].config);
      running.push_back(&trials[i]);
    }
    if (running.empty()) break;
    prepare();
    const std::vector<v1::Trial> results = run(measure, limits_);
    is_whole = is_prepared_;
    for (size_t i = 0; i < running.size(); ++i) running[i]->MergeFrom(results[i]);
  }
  return trials;
}

double Bench::fastest_ms(std::span<const kernels::Config> configs) {
  std::vector<Entry> entries;
  for (const kernels::Config& config : configs) {
    if (task_.is_valid(config)) entries.push_back(start_build(config));
  }
  if (entries.empty()) entries.push_back(start_build(default_config_.config));
  if (lacks_reference()) measure(start_build(default_config_.config), 0);
  const std::vector<v1::Trial> trials = race(entries);
  const v1::Trial& best = *std::ranges::min_element(trials, {}, [](const v1::Trial& trial) {
    return trial.status() == v1::Trial::OK ? trial.time_ms() : INFINITY;
  });
  if (best.status() == v1::Trial::OK) return best.time_ms();
  throw std::runtime_error(fmt::format("{} failed at {} ({}): {}", task_.spec().name(),
                                       kernels::to_string(task_.problem()),
                                       kernels::status_name(best.status()), best.message()));
}

// If a plan costs the runner its life, only those that had failed by then have a status.
std::vector<v1::Trial> Bench::run(worker::Measure measure, const Limits& limits) {
  std::vector<v1::Trial> trials(measure.plans_size());
  worker::Request request;
  *request.mutable_measure() = std::move(measure);
  try {
    const worker::Response response = runner_.call(request, limits, caller_);
    for (const std::string& note : response.notes()) caller_.note(note);
    trials.assign(response.trials().begin(), response.trials().end());
    if (response.spoilt()) runner_.stop();
  } catch (const WorkerLost& lost) {
    trials.at(lost.step.plan()).set_status(lost.status);
    trials.at(lost.step.plan()).set_message(lost.what());
  }
  is_prepared_ = runner_.is_running();
  return trials;
}

}  // namespace shortlist::server
