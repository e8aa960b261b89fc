#include "server/jobs/engine.h"

#include <fmt/core.h>

#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/base/node_folder.h"
#include "kernels/base/records.h"
#include "kernels/space/named_config.h"
#include "kernels/spec/loading/target.h"
#include "model/search/budget.h"
#include "model/search/prediction.h"
#include "server/base/log.h"
#include "server/jobs/choices.h"
#include "server/jobs/collect.h"
#include "server/jobs/pad.h"
#include "server/jobs/requests.h"
#include "server/jobs/tune.h"
#include "server/storage/stored_binary.h"
#include "server/storage/unchecked_configs.h"

namespace shortlist::server {
namespace {

using kernels::make_task;

// Each try opens a connection to a shared store.
constexpr std::chrono::milliseconds kClaimInterval{200};
// A longer list is a job for Collect, which builds in batches.
constexpr int kMaxNamedConfigs = 1000;

}  // namespace

Engine::Engine(std::unique_ptr<datasets::Store> store, Options options)
    : options_(std::move(options)),
      store_(std::move(store)),
      blobs_(kernels::node_folder(home()) / "blobs"),
      choices_(*store_),
      models_(*store_, options_.share),
      devices_(*store_, options_.devices) {}

// A driver can be replaced under a running daemon. The job then starts again, as a new device's.
template <typename Job>
auto Engine::on_current_devices(const RequestContext& caller, const Job& job) {
  try {
    return job();
  } catch (const DriverChanged&) {
    if (devices_.refresh(caller)) log_warning("the devices have changed");
    return job();
  }
}

std::shared_ptr<Device> Engine::own_device(const v1::Target& target) {
  if (target.has_device_profile()) {
    throw kernels::BadInput("this call needs one of the daemon's own devices, not a device file");
  }
  const v1::Spec& spec = kernels::spec_of(target);
  return devices_.select(spec.backend(), target.device_selector());
}

kernels::Task Engine::task_on_any_device(const v1::Target& target, const RequestContext& caller) {
  if (target.has_device_profile()) return make_task(target, target.device_profile());
  // Nothing is run, so an OpenCL device will do for a kernel whose own back end has none.
  v1::Backend backend = kernels::spec_of(target).backend();
  if (!devices_.has_any(backend) && devices_.has_any(v1::OPENCL)) backend = v1::OPENCL;
  return make_task(target, on_current_devices(caller, [&] {
                     return devices_.select(backend, target.device_selector())->profile(caller);
                   }));
}

model::Model Engine::current_model(const RequestContext& caller) {
  ModelRegistry::Active active = models_.active();
  for (const std::string& note : active.notes) caller.note(note);
  return std::move(active.model);
}

v1::ListDevicesResponse Engine::list_devices(const v1::ListDevicesRequest& request,
                                             const RequestContext& caller) {
  return on_current_devices(caller, [&] {
    v1::ListDevicesResponse response;
    for (const auto& device : devices_.all()) {
      *response.add_devices() =
          request.skip_probe() ? device->known_profile() : device->profile(caller);
    }
    for (const std::string& note : devices_.notes()) response.add_notes(note);
    for (const v1::BackendStatus& status : devices_.statuses()) *response.add_backends() = status;
    return response;
  });
}

v1::GetStatusResponse Engine::status(const v1::GetStatusRequest& request) {
  if (request.check_store()) store_->check();
  v1::GetStatusResponse response;
  response.set_version(SHORTLIST_VERSION);
  response.set_home(home());
  response.set_store(store_->name());
  response.set_trials(store_->trial_count());
  response.set_choices(store_->choice_count());
  response.set_queued(devices_.queued());
  const ModelRegistry::Active active = models_.active();
  if (active.info) *response.mutable_model() = *active.info;
  response.mutable_notes()->Assign(active.notes.begin(), active.notes.end());
  if (const std::string trouble = store_->trouble(); !trouble.empty()) response.add_notes(trouble);
  return response;
}

v1::PredictResponse Engine::predict(const v1::PredictRequest& request,
                                    const RequestContext& caller) {
  const uint32_t count = request.has_top_k() ? request.top_k() : model::kDefaultTopK;
  kernels::check_positive(count, "top-k");
  const kernels::Task task = task_on_any_device(request.target(), caller);
  const ModelRegistry::Active active = models_.active();
  const Quota::Share share = rankings_.await(caller);
  v1::PredictResponse response;
  for (v1::Prediction& prediction : model::predict(active.model, task, count)) {
    *response.add_shortlist() = std::move(prediction);
  }
  response.mutable_notes()->Assign(active.notes.begin(), active.notes.end());
  response.set_may_run_unchecked(may_run_unchecked(*store_, task.group()));
  return response;
}

v1::Explanation Engine::explain(const v1::ExplainRequest& request, const RequestContext& caller) {
  const kernels::Task task = task_on_any_device(request.target(), caller);
  const Quota::Share share = rankings_.await(caller);
  std::optional<kernels::Config> config;
  if (!request.config().empty())
    config = kernels::complete_config(task, kernels::from_proto(request.config()));
  return model::explain(current_model(caller), task, config);
}

v1::GetChoiceResponse Engine::get_choice(const v1::GetChoiceRequest& request) {
  if (const auto recent = choices_.recall(request)) {
    metrics_.count_lookup(true);
    return *recent;
  }
  const uint64_t revision = choices_.revision();
  const v1::Budget budget = model::full_budget(request.search());
  const v1::Target& target = request.target();
  const kernels::Task task = target.has_device_profile() && !target.spec().cannot_run().empty()
                                 ? task_of_callers_choice(target)
                                 : make_task(target, own_device(target)->known_profile());
  std::optional<v1::Choice> choice = choices_.find(task, request.search());
  if (choice && !is_final(*choice, budget, options_.limits)) choice.reset();
  metrics_.count_lookup(choice.has_value());
  v1::GetChoiceResponse response;
  if (!choice) return response;
  if (request.omit_program() && choice->has_plan()) {
    choice->mutable_plan()->mutable_program()->clear_source();
    choice->mutable_plan()->mutable_program()->clear_binary();
  }
  *response.mutable_choice() = std::move(*choice);
  choices_.remember(request, response, revision);
  return response;
}

v1::Choice Engine::tune(const v1::TuneRequest& request, const RequestContext& caller,
                        const OnTrial& on_trial) {
  return on_current_devices(caller, [&] { return choose(request, caller, on_trial); });
}

v1::Choice Engine::choose(const v1::TuneRequest& request, const RequestContext& caller,
                          const OnTrial& on_trial) {
  const v1::Budget budget = model::full_budget(request.search());
  const Limits limits = make_limits(request.limits(), options_.limits);
  const std::shared_ptr<Device> device = own_device(request.target());
  const kernels::Task task = make_runnable_task(request.target(), device->known_profile());
  if (!request.force()) {
    const std::optional<v1::Choice> stored = choices_.find(task, request.search());
    const bool is_hit = stored && is_final(*stored, budget, limits);
    metrics_.count_lookup(is_hit);
    if (is_hit) return *stored;
  }

  const std::string key = kernels::hash_parts(
      {ChoiceCache::id(task, request.search()), request.search().SerializeAsString(),
       request.limits().SerializeAsString(), request.force() ? "force" : ""});
  std::optional<TrialHistory> history;
  try {
    // The probe's results are part of what trials are stored with.
    const kernels::Task probed = make_task(request.target(), device->profile(caller));
    history.emplace(*store_, probed);
    while (true) {
      auto [choice, is_shared] = single_flight_.run(key, caller, [&] {
        return lead(request, probed, *device, history.value(), caller, on_trial);
      });
      if (!is_shared) return choice;
      choice.set_origin(v1::Choice::CACHED);
      choice.clear_finalists();
      // The leader may have had less time.
      if (is_final(choice, budget, limits)) return choice;
    }
  } catch (const Late&) {
    caller.note("time ran out before the search had ended, so this is the best so far");
    v1::Choice choice = best_so_far(task, choices_.find(task, request.search()),
                                    history.value_or(TrialHistory(*store_, task)),
                                    model::Objective(request.search()));
    v1::Program& program = *choice.mutable_plan()->mutable_program();
    if (program.id().empty()) device->compile_pool().identify(program);
    add_stored_binary(*store_, program);
    return choice;
  }
}

std::shared_ptr<void> Engine::claim_choice(const kernels::Task& task, const v1::Search& search,
                                           const RequestContext& caller) {
  const std::string job_name = "tuning " + ChoiceCache::id(task, search);
  std::shared_ptr<void> claim = store_->try_claim(job_name);
  if (!claim) {
    caller.progress("waiting for another node", 0, 0);
    caller.poll([&] { return (claim = store_->try_claim(job_name)) != nullptr; }, kClaimInterval);
  }
  return claim;
}

v1::Choice Engine::lead(const v1::TuneRequest& request, const kernels::Task& task, Device& device,
                        TrialHistory& history, const RequestContext& caller,
                        const OnTrial& on_trial) {
  const v1::Budget budget = model::full_budget(request.search());
  const Limits limits = make_limits(request.limits(), options_.limits);
  std::optional<v1::Choice> earlier;
  // Whoever had the problem or the device before may have made this very choice.
  const auto is_answered = [&] {
    if (!request.force()) earlier = choices_.find(task, request.search());
    return earlier && is_final(*earlier, budget, limits);
  };
  const std::shared_ptr<void> claim = claim_choice(task, request.search(), caller);
  if (is_answered()) return earlier.value();
  Device::Lease lease(device, caller);
  if (is_answered()) return earlier.value();

  if (request.target().device_selector().empty() && device.is_cpu()) {
    for (const std::string& note : devices_.notes()) caller.note(note);
  }
  const TuneJob job{request.search(), request.force(), earlier,
                    [&](const v1::FinishedTrial& finished) {
                      metrics_.count_trial(finished.trial());
                      on_trial(finished);
                    }};
  const Device::Leases others =
      request.all_devices() ? devices_.lease_identical(device, caller) : Device::Leases();
  Measurer measurer(lease, *store_, blobs_, task, limits, caller);
  MeasurerTeam team(measurer, others, caller);
  v1::Choice choice;
  try {
    choice = server::tune(job, current_model(caller), device, team, history, caller);
  } catch (const Late&) {
    // They hold for the best so far, too.
    for (const std::string& doubt : measurer.doubts()) caller.note(doubt);
    throw;
  }
  choices_.put(task, request.search(), choice);
  if (const std::string trouble = store_->trouble(); !trouble.empty()) caller.note(trouble);
  metrics_.time_tuning(lease.time_held());
  log_info("tuned", {{"kernel", choice.kernel()},
                     {"problem", kernels::to_string(task.problem())},
                     {"device", choice.device()},
                     {"time_ms", choice.time_ms()},
                     {"took_ms", static_cast<int64_t>(1e3 * lease.time_held().count())}});
  return choice;
}

uint64_t Engine::collect(const v1::CollectRequest& request, const RequestContext& caller) {
  const Limits limits = make_limits(request.limits(), options_.limits);
  uint64_t added = 0;
  Challenges challenges(*store_, choices_, kernels::spec_of(request.target()).name());
  const auto on_trial = [&](const kernels::Task& task, const v1::Trial& trial) {
    metrics_.count_trial(trial);
    challenges.see(task, trial);
    ++added;
  };
  try {
    on_current_devices(caller, [&] {
      const std::shared_ptr<Device> device = own_device(request.target());
      const auto lease_others = [&] {
        return request.all_devices() ? devices_.lease_identical(*device, caller) : Device::Leases();
      };
      server::collect(
          {request, make_runnable_tasks(request, device->profile(caller)), limits, lease_others,
           on_trial, std::bind_front(&Challenges::see_doubts, &challenges)},
          current_model(caller), *device, *store_, blobs_, caller);
    });
    settle(challenges, request.target(), request.limits(), caller);
  } catch (const Late&) {
    caller.note("time ran out before the sweep had ended; the same request goes on from here");
  }
  return added;
}

void Engine::settle(const Challenges& challenges, const v1::Target& target,
                    const v1::Limits& limits, const RequestContext& caller) {
  v1::TuneRequest request;
  *request.mutable_target() = target;
  *request.mutable_limits() = limits;
  for (const auto& [id, challenged] : challenges.challenged()) {
    *request.mutable_target()->mutable_problem() = challenged.task.group().problem();
    *request.mutable_search() = challenged.search;
    const std::string lead = "a new trial spoke against the stored choice";
    try {
      const v1::Choice choice = tune(request, caller, [](const auto& /*trial*/) {});
      caller.note(fmt::format("{}, and a new final round chose {}", lead,
                              kernels::to_string(kernels::from_proto(choice.config()))));
    } catch (const Unfinished&) {
      throw;
    } catch (const std::runtime_error& error) {
      caller.note(fmt::format("{}, and there is no other: {}", lead, error.what()));
    }
  }
}

Measured Engine::measure(const v1::MeasureRequest& request, const RequestContext& caller) {
  const Limits limits = make_limits(request.limits(), options_.limits);
  if (request.configs().empty() || request.configs_size() > kMaxNamedConfigs) {
    throw kernels::BadInput(fmt::format("name from 1 to {} configs", kMaxNamedConfigs));
  }
  Challenges challenges(*store_, choices_, kernels::spec_of(request.target()).name());
  Measured measured = on_current_devices(caller, [&] {
    const std::shared_ptr<Device> device = own_device(request.target());
    const kernels::Task task = make_runnable_task(request.target(), device->profile(caller));
    std::vector<kernels::Config> configs;
    for (const auto& named : request.configs()) {
      configs.push_back(kernels::valid_config(task, kernels::from_proto(named.values())));
    }
    Device::Lease lease(*device, caller);
    Measurer measurer(lease, *store_, blobs_, task, limits, caller);
    TrialHistory history(*store_, task);
    Measured result = measure_configs(configs, request.objective(), measurer, history, caller);
    for (const v1::FinishedTrial& finished : result.trials) {
      metrics_.count_trial(finished.trial());
      challenges.see(task, finished.trial());
    }
    challenges.see_doubts(task, result.doubts);
    return result;
  });
  settle(challenges, request.target(), request.limits(), caller);
  return measured;
}

v1::Choice Engine::pin(const v1::PinRequest& request, const RequestContext& caller) {
  const Limits limits = make_limits(request.limits(), options_.limits);
  v1::Search search;
  if (request.has_expected_launches()) search.set_expected_launches(request.expected_launches());
  search.set_objective(request.objective());
  const model::Objective objective(search);
  return on_current_devices(caller, [&] {
    const std::shared_ptr<Device> device = own_device(request.target());
    const kernels::Task task = make_runnable_task(request.target(), device->profile(caller));
    std::vector configs{kernels::default_config(task).config,
                        kernels::valid_config(task, kernels::from_proto(request.config()))};
    if (configs.front() == configs.back()) configs.pop_back();
    Device::Lease lease(*device, caller);
    Measurer measurer(lease, *store_, blobs_, task, limits, caller);
    TrialHistory history(*store_, task);
    v1::Choice choice = pinned_choice(
        measure_configs(configs, request.objective(), measurer, history, caller), measurer);
    objective.write_to(choice);
    choices_.put(task, search, choice);
    return choice;
  });
}

v1::PadAdvice Engine::pad(const v1::PadRequest& request, const RequestContext& caller) {
  const std::vector<v1::Target> targets = padding_targets(request);
  // A wrong target is refused before any is timed.
  for (const v1::Target& target : targets) {
    make_runnable_task(target, own_device(target)->known_profile());
  }
  std::vector<v1::PadAdvice::Routine> routines;
  for (const v1::Target& target : targets) {
    caller.progress("timing paddings", routines.size(), targets.size());
    routines.push_back(
        on_current_devices(caller, [&] { return pad_one(request, target, caller); }));
  }
  return advise(std::move(routines));
}

v1::PadAdvice::Routine Engine::pad_one(const v1::PadRequest& request, const v1::Target& target,
                                       const RequestContext& caller) {
  const Limits limits = make_limits(request.limits(), options_.limits);
  const std::shared_ptr<Device> device = own_device(target);
  const v1::Device profile = device->profile(caller);
  v1::TuneRequest tuning;
  *tuning.mutable_target() = target;
  *tuning.mutable_search() = request.search();
  *tuning.mutable_limits() = request.limits();
  const auto tune_one = [&](const kernels::Problem& problem) {
    *tuning.mutable_target()->mutable_problem() = kernels::to_proto(problem);
    return kernels::from_proto(choose(tuning, caller, [](const auto& /*trial*/) {}).config());
  };
  const auto race = [&](const kernels::Problem& problem, auto configs) {
    *tuning.mutable_target()->mutable_problem() = kernels::to_proto(problem);
    const kernels::Task task = make_runnable_task(tuning.target(), profile);
    Device::Lease lease(*device, caller);
    caller.progress("timing paddings", 0, 0);
    return Measurer(lease, *store_, blobs_, task, limits, caller).fastest_ms(configs);
  };
  return measure_paddings(make_task(target, profile), {tune_one, race});
}

model::TrainingOptions Engine::training_options(const RequestContext& caller) {
  return {.checkpoint = [this, &caller] {
    caller.check();
    caller.poll([&] { return !devices_.any_in_use(); });
  }};
}

}  // namespace shortlist::server
