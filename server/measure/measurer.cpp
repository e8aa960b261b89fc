#include "server/measure/measurer.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <cmath>

#include "kernels/analysis/signature.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/program/packing.h"
#include "kernels/program/plan.h"
#include "server/measure/diagnosis.h"
#include "server/storage/stored_binary.h"
#include "server/worker/outputs.h"

namespace shortlist::server {
namespace {

using kernels::BadInput;
using kernels::is_ok;

// The median of five survives two runs that were disturbed. The finalists differ by less than the
// others, so theirs is to survive four.
constexpr uint32_t kMinRuns = 5;
constexpr uint32_t kMinRacedRuns = 9;
// A reference is written to be plainly right, not fast.
constexpr double kReferencePatience = 10;
// How long a request keeps the device while others wait. Most tunings fit in one slice. It is
// longer where putting the buffers back would otherwise take over a fifth of the time.
constexpr Seconds kSlice{2};
constexpr double kSliceOverPreparing = 4;
// On a CPU device: the buffers, their spares, the staging area, the expected data and scratch.
constexpr uint64_t kBufferCopies = 6;

void add_plan(worker::Measure& measure, v1::Plan plan, const kernels::Config& config) {
  *measure.add_plans() = std::move(plan);
  *measure.add_configs()->mutable_values() = kernels::to_proto(config);
}

// Throws BadInput if the config has no plan, or its kernels would misread an argument.
v1::Plan checked_plan(const kernels::Task& task, const kernels::Config& config) {
  v1::Plan plan = kernels::make_plan(task, config);
  kernels::check_argument_types(plan, task.device());
  return plan;
}

// A fault in the default's plan, or in a helper's, is the spec's and not one config's.
void check_spec(const kernels::Task& task, const kernels::Config& default_config) {
  checked_plan(task, default_config);
  for (const auto make :
       {kernels::make_reference_plan, kernels::make_setup_plan, kernels::make_check_plan}) {
    if (const auto plan = make(task, default_config)) {
      kernels::check_argument_types(*plan, task.device());
    }
  }
}

}  // namespace

Measurer::Measurer(Device::Lease& lease, datasets::Store& store, const BlobCache& blobs,
                   kernels::Task task, const Limits& limits, const RequestContext& caller)
    : lease_(lease),
      runner_(lease.runner()),
      compile_pool_(lease.device().compile_pool()),
      builds_apart_(lease.device().builds_apart()),
      store_(store),
      task_(std::move(task)),
      limits_(limits),
      caller_(caller),
      default_config_(kernels::default_config(task_)),
      interference_(lease.device().is_cpu()) {
  check_spec(task_, default_config_.config);

  worker::Prepare& prepare = *preparation_.mutable_prepare();
  *prepare.mutable_group() = task_.group();
  for (const kernels::Memory& memory : kernels::memories(task_)) {
    limits_.buffer_bytes += kBufferCopies * memory.layout.size_bytes();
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
  if (needs_reference_) reference_ = kernels::make_reference_plan(task_, default_config_.config);
  if (reference_) {
    compile_pool_.identify(*reference_->mutable_program());
    reference_build_ = compile_pool_.submit(reference_->program(), limits_);
  }
}

Measurer::Measurer(const Measurer& lead, Device::Lease& lease)
    : lease_(lease),
      runner_(lease.runner()),
      compile_pool_(lead.compile_pool_),
      builds_apart_(lead.builds_apart_),
      store_(lead.store_),
      task_(lead.task_),
      limits_(lead.limits_),
      caller_(lead.caller_),
      default_config_(lead.default_config_),
      preparation_(lead.preparation_),
      needs_reference_(lead.needs_reference_),
      reference_(lead.reference_),
      reference_config_(lead.reference_config_),
      reference_build_(lead.reference_build_),
      interference_(lease.device().is_cpu()) {}

void Measurer::require(v1::Objective objective) {
  if (objective != v1::ENERGY) return;
  worker::Request request;
  request.set_check_energy_counter(true);
  runner_.call(request, limits_, caller_);
}

Measurer::Entry Measurer::start_build(const kernels::Config& config) {
  v1::Program program;
  try {
    program = checked_plan(task_, config).program();
  } catch (const BadInput& error) {
    return {config, nullptr, error.what()};
  }
  compile_pool_.identify(program);
  return {config, compile_pool_.submit(std::move(program), limits_)};
}

std::vector<Measurer::Entry> Measurer::start_builds(std::span<const kernels::Config> configs,
                                                    Packer& packer) {
  std::vector<Entry> entries;
  std::vector<size_t> packable;
  std::vector<v1::Plan> plans;
  for (const kernels::Config& config : configs) {
    entries.push_back({config});
    try {
      v1::Plan plan = checked_plan(task_, config);
      if (!Packer::suits(task_.device(), plan)) continue;
      compile_pool_.identify(*plan.mutable_program());
      plans.push_back(std::move(plan));
      packable.push_back(entries.size() - 1);
    } catch (const BadInput& error) {
      entries.back().plan_error = error.what();
    }
  }
  const std::vector<std::optional<Packer::Member>> places = packer.place(plans);
  for (size_t i = 0; i < places.size(); ++i) {
    if (const auto& place = places[i]) {
      entries[packable[i]].build = place->pack;
      entries[packable[i]].member = place->index;
    }
  }
  for (Entry& entry : entries) {
    if (!entry.member) entry = start_build(entry.config);
  }
  return entries;
}

void Measurer::unpack_if_failed(Entry& entry) {
  if (entry.member && entry.is_built() && !is_ok(entry.build->outcome())) {
    entry = start_build(entry.config);
  }
}

v1::Plan Measurer::plan(const Entry& entry) const {
  if (!entry.member) return plan(entry.config);
  v1::Plan plan = kernels::make_plan(task_, entry.config);
  for (v1::PlanLaunch& launch : *plan.mutable_launches()) {
    launch.mutable_kernel()->insert(0, kernels::pack_prefix(*entry.member));
  }
  plan.mutable_program()->set_id(entry.build->program_id());
  plan.mutable_program()->set_source("#error the pack's binary has left the cache\n");
  add_stored_binary(store_, *plan.mutable_program());
  return plan;
}

v1::Plan Measurer::plan(const kernels::Config& config) const {
  v1::Plan plan = kernels::make_plan(task_, config);
  compile_pool_.identify(*plan.mutable_program());
  add_stored_binary(store_, *plan.mutable_program());
  return plan;
}

v1::Plan Measurer::plan_for_app(const kernels::Config& config) const {
  v1::Plan handed_out = plan(config);
  kernels::set_alignments(handed_out, task_.device());
  return handed_out;
}

void Measurer::wait_for(const Build& build) {
  compile_pool_.wait_until(
      [&] { return build.is_done() && (builds_apart_ || compile_pool_.is_idle()); }, caller_);
}

void Measurer::prepare() {
  if (is_prepared_ && runner_.process() == prepared_process_) return;
  is_prepared_ = false;
  const auto start = Clock::now();
  for (bool is_last_try = false; !is_prepared_; is_last_try = true) {
    runner_.call(preparation_, limits_, caller_);
    is_prepared_ = true;
    prepared_process_ = runner_.process();
    const v1::Trial outcome = reference_ ? run_reference() : v1::Trial();
    if (!reference_ || is_ok(outcome)) break;
    if (is_last_try || outcome.status() != v1::Trial::CRASHED) {
      throw std::runtime_error(fmt::format("the reference failed ({}): {}",
                                           kernels::status_name(outcome.status()),
                                           outcome.message()));
    }
  }
  preparing_ = Clock::now() - start;
}

void Measurer::ensure_reference() {
  prepare();
  if (lacks_reference() && !std::exchange(has_run_default_, true)) adopt(default_config_.config);
  if (lacks_reference() && recalled_) adopt(*std::exchange(recalled_, std::nullopt));
}

void Measurer::recall(std::span<const v1::Trial> trials) {
  const auto found = std::ranges::find_if(trials, is_ok);
  if (found != trials.end()) recalled_ = kernels::from_proto(found->config());
}

std::optional<kernels::Config> Measurer::reference_config() const {
  if (!reference_ || task_.spec().has_reference()) return std::nullopt;
  return reference_config_;
}

bool Measurer::adopt(const kernels::Config& config) {
  worker::Measure measure;
  measure.set_adopt(true);
  const Entry entry = start_build(config);
  v1::Trial trial = run_alone(entry, measure);
  // The worker may have been killed through no fault of this config's.
  if (trial.status() == v1::Trial::CRASHED) trial = run_alone(entry, measure);
  return is_ok(trial);
}

bool Measurer::passes(const kernels::Config& config) {
  return is_ok(run_alone(start_build(config), {}));
}

v1::Trial Measurer::check_again(const Entry& entry) {
  worker::Measure measure;
  measure.set_is_second_check(true);
  return run_alone(entry, std::move(measure));
}

void Measurer::release() {
  is_prepared_ = false;
  runner_.release();
}

v1::Trial Measurer::run_reference() {
  v1::Plan& reference = reference_.value();
  if (reference_build_) {
    wait_for(*reference_build_);
    if (!is_ok(reference_build_->outcome())) {
      if (may_be_machines_fault(reference_build_->outcome())) compile_pool_.check_driver(caller_);
      is_prepared_ = false;
      return reference_build_->outcome();
    }
    add_stored_binary(store_, *reference.mutable_program());
  }
  worker::Measure measure;
  add_plan(measure, reference, reference_config_);
  measure.set_is_reference(task_.spec().has_reference());
  measure.set_adopt(true);
  Limits limits = limits_;
  limits.trial *= kReferencePatience;
  return run(measure, limits).front();
}

// Its status is OK if the config can be run.
v1::Trial Measurer::built_trial(const Entry& entry) {
  v1::Trial trial;
  if (entry.build) {
    wait_for(*entry.build);
    trial = entry.build->outcome();
    if (may_be_machines_fault(trial)) compile_pool_.check_driver(caller_);
    if (entry.member && is_ok(trial)) {
      trial.clear_compile_ms();
      *trial.mutable_report() = entry.build->report(*entry.member);
    }
  } else {
    trial.set_status(v1::Trial::LAUNCH_FAILED);
    trial.set_message(entry.plan_error);
  }
  *trial.mutable_config() = kernels::to_proto(entry.config);
  return trial;
}

v1::Trial Measurer::measure(const Entry& entry, double best_ms, v1::Objective objective) {
  if (lease_.give_way(std::max(kSlice, preparing_ * kSliceOverPreparing))) is_prepared_ = false;
  has_run_default_ |= entry.config == default_config_.config;
  v1::Trial trial = measure_once(entry, best_ms, objective);
  // A failure counts against a config only once it has happened to that config alone.
  if (entry.member && !is_ok(trial) && trial.status() != v1::Trial::LAUNCH_FAILED) {
    return measure(start_build(entry.config), best_ms, objective);
  }
  // The worker may have been killed, or its context lost, through no fault of this config's.
  if (trial.status() == v1::Trial::CRASHED && is_ok(entry.build->outcome())) {
    trial = measure_once(entry, best_ms, objective);
  }
  const auto is_disturbed = [&] {
    return is_ok(trial) &&
           interference_.is_disturbed(
               plan(entry), trial, [&](const v1::Plan& control) { return time_control(control); });
  };
  if (is_disturbed()) {
    trial = measure_once(entry, best_ms, objective);
    trial.set_disturbed(is_disturbed());
  }
  if (entry.member) boost::erase_all(*trial.mutable_message(), kernels::pack_prefix(*entry.member));
  return trial;
}

std::optional<double> Measurer::time_control(const v1::Plan& plan) {
  worker::Measure measure;
  *measure.add_plans() = plan;
  measure.set_skip_checks(true);
  // With a best time that it cannot come near, it gets the fewest runs.
  measure.set_best_ms(std::numeric_limits<double>::min());
  measure.set_min_runs(1);
  prepare();
  const v1::Trial trial = run(measure, limits_).front();
  return is_ok(trial) ? std::optional(trial.time_ms()) : std::nullopt;
}

v1::Trial Measurer::measure_once(const Entry& entry, double best_ms, v1::Objective objective) {
  worker::Measure measure;
  measure.set_objective(objective);
  measure.set_adopt(lacks_reference());
  measure.set_best_ms(best_ms);
  measure.set_min_runs(kMinRuns);
  return run_alone(entry, std::move(measure));
}

v1::Trial Measurer::run_alone(const Entry& entry, worker::Measure measure) {
  v1::Trial trial = built_trial(entry);
  if (!is_ok(trial)) return trial;
  prepare();
  add_plan(measure, plan(entry), entry.config);
  trial.MergeFrom(run(measure, limits_).front());
  if (measure.adopt() && is_ok(trial)) {
    reference_ = measure.plans(0);
    reference_config_ = entry.config;
  }
  return trial;
}

std::vector<v1::Trial> Measurer::race(std::span<const Entry> entries, v1::Objective objective) {
  ensure_reference();
  std::vector<v1::Trial> trials;
  for (const Entry& entry : entries) {
    // Without a reference, a race would pass anything.
    trials.push_back(lacks_reference() ? measure_once(entry, 0, v1::TIME) : built_trial(entry));
    trials.back().clear_times_ms();
  }
  bool is_first = true;
  // One entry's crash takes the others' times with it, and then they go again.
  for (bool is_whole = false; !is_whole;) {
    worker::Measure measure;
    measure.set_min_runs(kMinRacedRuns);
    measure.set_objective(objective);
    measure.set_is_second_check(true);
    std::vector<v1::Trial*> running;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (trials[i].status() != v1::Trial::OK) continue;
      add_plan(measure, plan(entries[i].config), entries[i].config);
      running.push_back(&trials[i]);
    }
    if (running.empty()) break;
    prepare();
    const std::vector<v1::Trial> results = run(measure, limits_);
    bool is_doubtful = false;
    for (int i = 0; i < measure.plans_size(); ++i) {
      is_doubtful |= results.at(i).status() == v1::Trial::CRASHED ||
                     interference_.is_wide(measure.plans(i), results[i]);
    }
    if (std::exchange(is_first, false) && is_doubtful) continue;
    is_whole = is_prepared_;
    for (int i = 0; i < measure.plans_size(); ++i) {
      running[i]->MergeFrom(results[i]);
      running[i]->set_disturbed(interference_.is_wide(measure.plans(i), results[i]));
    }
  }
  return trials;
}

double Measurer::fastest_ms(std::span<const kernels::Config> configs) {
  std::vector<Entry> entries;
  for (const kernels::Config& config : configs) {
    if (task_.is_valid(config)) entries.push_back(start_build(config));
  }
  if (entries.empty()) entries.push_back(start_build(default_config_.config));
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
std::vector<v1::Trial> Measurer::run(worker::Measure measure, const Limits& limits) {
  std::vector<v1::Trial> trials(measure.plans_size());
  worker::Request request;
  *request.mutable_measure() = std::move(measure);
  try {
    const worker::Response response = runner_.call(request, limits, caller_);
    for (const std::string& note : response.notes()) caller_.note(note);
    trials.assign(response.trials().begin(), response.trials().end());
    const worker::Measure& asked = request.measure();
    // Where every output has expected data, nothing is ever adopted.
    const bool has_doubts =
        asked.adopt() || (!needs_reference_ && asked.plans_size() == 1 && !asked.skip_checks());
    if (has_doubts && is_ok(trials.front())) {
      doubts_.assign(response.doubts().begin(), response.doubts().end());
    }
    if (response.spoilt()) runner_.stop();
  } catch (const WorkerLost& lost) {
    trials.at(lost.step.plan()) = lost.trial;
  } catch (const WorkerFrozen&) {
    if (std::exchange(has_frozen_, true)) throw;
    prepare();
    return run(request.measure(), limits);
  }
  if (std::ranges::any_of(trials, may_be_machines_fault)) compile_pool_.check_driver(caller_);
  is_prepared_ = runner_.is_running();
  return trials;
}

}  // namespace shortlist::server
