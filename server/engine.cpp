#include "server/engine.h"

#include "kernels/error.h"
#include "kernels/records.h"
#include "kernels/specs/load.h"
#include "model/strategy.h"
#include "server/budget.h"
#include "server/collecting.h"
#include "server/padding.h"
#include "server/tuning.h"

namespace shortlist::server {
namespace {

using kernels::BadInput;

kernels::Task make_task(const v1::Target& target, const v1::Device& device) {
  if (target.kernel_case() == v1::Target::KERNEL_NOT_SET) {
    throw BadInput("the request names no kernel: give a built-in's name or a spec");
  }
  v1::Group group;
  *group.mutable_spec() = target.has_spec() ? target.spec() : kernels::built_in(target.built_in());
  *group.mutable_problem() = target.problem();
  *group.mutable_device() = device;
  return kernels::Task(std::move(group));
}

Limits make_limits(const v1::Limits& asked) {
  Limits limits;
  if (asked.has_compile_seconds()) limits.compile = Seconds(asked.compile_seconds());
  if (asked.has_trial_seconds()) limits.trial = Seconds(asked.trial_seconds());
  check_positive(limits.compile.count(), "the compile timeout");
  check_positive(limits.trial.count(), "the trial timeout");
  return limits;
}

v1::Trial answered_trial(const v1::Prediction& asked, const v1::SuggestRequest& answer) {
  v1::Trial trial;
  *trial.mutable_config() = asked.config();
  if (answer.has_time_ms()) {
    check_positive(answer.time_ms(), "time_ms");
    trial.set_status(v1::Trial::OK);
    trial.set_time_ms(answer.time_ms());
  } else if (answer.has_failed()) {
    const auto named = kernels::parse_status(answer.failed());
    trial.set_status(named && *named != v1::Trial::OK ? *named : v1::Trial::LAUNCH_FAILED);
    trial.set_message(answer.failed());
  } else {
    throw BadInput("a config is answered with its time or why it failed");
  }
  return trial;
}

}  // namespace

Engine::Engine(const Options& options)
    : home_(options.home),
      store_(datasets::open_sqlite_store(options.store_file)),
      blobs_(options.home / "blobs"),
      choices_(*store_),
      models_(*store_, options.share),
      devices_(*store_, options.home, options.builders) {}

Device& Engine::own_device(const v1::Target& target) {
  if (target.has_device_profile()) {
    throw BadInput("this call needs one of the daemon's own devices, not a device file");
  }
  return devices_.select(target.device_selector());
}

kernels::Task Engine::task_on_any_device(const v1::Target& target, const Caller& caller) {
  return make_task(target, target.has_device_profile() ? target.device_profile()
                                                       : own_device(target).profile(caller));
}

model::Model Engine::current_model(const Caller& caller) {
  Models::Active active = models_.active();
  for (const std::string& note : active.notes) caller.note(note);
  return std::move(active.model);
}

v1::ListDevicesResponse Engine::list_devices(const v1::ListDevicesRequest& request,
                                             const Caller& caller) {
  v1::ListDevicesResponse response;
  for (const auto& device : devices_.all()) {
    *response.add_devices() =
        request.skip_probe() ? device->known_profile() : device->profile(caller);
  }
  for (const std::string& note : devices_.notes()) response.add_notes(note);
  return response;
}

v1::GetStatusResponse Engine::status() {
  v1::GetStatusResponse response;
  response.set_version(SHORTLIST_VERSION);
  response.set_home(home_);
  response.set_trials(store_->trial_count());
  response.set_choices(store_->choice_count());
  const Models::Active active = models_.active();
  if (active.info) *response.mutable_model() = *active.info;
  response.mutable_notes()->Assign(active.notes.begin(), active.notes.end());
  return response;
}

v1::PredictResponse Engine::predict(const v1::PredictRequest& request, const Caller& caller) {
  const uint32_t count = request.has_top_k() ? request.top_k() : kDefaultTopK;
  check_positive(count, "top-k");
  const kernels::Task task = task_on_any_device(request.target(), caller);
  const Models::Active active = models_.active();
  v1::PredictResponse response;
  for (v1::Prediction& prediction : active.model.predict(task, count)) {
    *response.add_shortlist() = std::move(prediction);
  }
  response.mutable_notes()->Assign(active.notes.begin(), active.notes.end());
  return response;
}

v1::Explanation Engine::explain(const v1::ExplainRequest& request, const Caller& caller) {
  return current_model(caller).explain(task_on_any_device(request.target(), caller));
}

v1::GetChoiceResponse Engine::get_choice(const v1::GetChoiceRequest& request) {
  if (const auto recent = choices_.recall(request)) return *recent;
  const uint64_t revision = choices_.revision();
  const v1::Budget budget = full_budget(request.search());
  const kernels::Task task =
      make_task(request.target(), own_device(request.target()).known_profile());
  std::optional<v1::Choice> choice = choices_.find(task, request.search());
  v1::GetChoiceResponse response;
  if (!choice || !covers(choice->budget(), budget)) return response;
  if (request.omit_program()) {
    choice->mutable_plan()->mutable_program()->clear_source();
    choice->mutable_plan()->mutable_program()->clear_binary();
  }
  *response.mutable_choice() = std::move(*choice);
  choices_.remember(request, response, revision);
  return response;
}

v1::Choice Engine::tune(const v1::TuneRequest& request, const Caller& caller,
                        const std::function<void(const v1::FinishedTrial&)>& on_trial) {
  const v1::Budget budget = full_budget(request.search());
  const Limits limits = make_limits(request.limits());
  Device& device = own_device(request.target());
  // Before the probe, so that a wrong request is refused at once.
  check_runnable(make_task(request.target(), device.known_profile()));
  const kernels::Task task = make_task(request.target(), device.profile(caller));

  const auto stored = [&] {
    return request.force() ? std::nullopt : choices_.find(task, request.search());
  };
  std::optional<v1::Choice> earlier = stored();
  if (earlier && covers(earlier->budget(), budget)) return *earlier;
  const Device::Turn turn(device, caller);
  // The request that had the device before may have been the same one.
  earlier = stored();
  if (earlier && covers(earlier->budget(), budget)) return *earlier;

  if (request.target().device_selector().empty() && device.is_cpu()) {
    for (const std::string& note : devices_.notes()) caller.note(note);
  }
  TuningJob job{request.search(), request.force(), std::nullopt, on_trial};
  if (earlier) job.spent = earlier->budget();
  Bench bench(turn, *store_, blobs_, task, limits, caller);
  History history(*store_, task);
  v1::Choice choice = server::tune(job, current_model(caller), device, bench, history, caller);
  choices_.put(task, request.search(), choice);
  return choice;
}

uint64_t Engine::collect(const v1::CollectRequest& request, const Caller& caller) {
  const Limits limits = make_limits(request.limits());
  Device& device = own_device(request.target());
  const v1::Device profile = device.profile(caller);
  std::vector<kernels::Task> tasks;
  for (int i = 0; i < std::max(request.problems_size(), 1); ++i) {
    v1::Target target = request.target();
    if (i < request.problems_size()) {
      for (const auto& [key, value] : request.problems(i).values()) {
        (*target.mutable_problem())[key] = value;
      }
    }
    const kernels::Task task = make_task(target, profile);
    check_runnable(task);
    if (std::ranges::count(tasks, task.problem(), &kernels::Task::problem) == 0) {
      tasks.push_back(task);
    }
  }
  return server::collect(request, tasks, current_model(caller), device, *store_, blobs_, limits,
                         caller);
}

v1::PadAdvice Engine::pad(const v1::PadRequest& request, const Caller& caller) {
  const Limits limits = make_limits(request.limits());
  const std::vector<v1::Target> targets = padding_targets(request);
  // A wrong target is refused before any is timed.
  for (const v1::Target& target : targets) {
    check_runnable(make_task(target, own_device(target).known_profile()));
  }
  std::vector<v1::PadAdvice::Routine> routines;
  for (const v1::Target& target : targets) {
    Device& device = own_device(target);
    const v1::Device profile = device.profile(caller);
    v1::TuneRequest tuning;
    *tuning.mutable_target() = target;
    *tuning.mutable_search() = request.search();
    *tuning.mutable_limits() = request.limits();
    const auto tune_one = [&](const kernels::Problem& problem) {
      *tuning.mutable_target()->mutable_problem() = kernels::to_proto(problem);
      return kernels::from_proto(tune(tuning, caller, [](const auto& /*trial*/) {}).config());
    };
    const auto race = [&](const kernels::Problem& problem, auto configs) {
      *tuning.mutable_target()->mutable_problem() = kernels::to_proto(problem);
      const kernels::Task task = make_task(tuning.target(), profile);
      check_runnable(task);
      const Device::Turn turn(device, caller);
      caller.progress("timing paddings", routines.size(), targets.size());
      return Bench(turn, *store_, blobs_, task, limits, caller).fastest_ms(configs);
    };
    routines.push_back(measure_paddings(make_task(target, profile), {tune_one, race}));
  }
  return advise(std::move(routines));
}

v1::SuggestResponse::Best Engine::suggest(const v1::SuggestRequest::Start& start,
                                          const Caller& caller, const Ask& ask) {
  const v1::Budget budget = full_budget(start.search());
  // With no device named, the caller's is unknown: it may be no OpenCL device at all.
  v1::Device unknown;
  unknown.set_name("unknown device");
  const kernels::Task task = start.target().device_case() == v1::Target::DEVICE_NOT_SET
                                 ? make_task(start.target(), unknown)
                                 : task_on_any_device(start.target(), caller);
  History history(*store_, task);
  // The caller's timing may differ from one call to the next, so this task's own stored trials
  // only guide the search, like any others.
  std::vector<v1::Timings> related = history.related();
  if (const std::vector<v1::Trial> own = history.own(); !own.empty()) {
    v1::Timings& timings = *related.emplace(related.begin());
    *timings.mutable_group() = task.group();
    timings.mutable_trials()->Assign(own.begin(), own.end());
  }
  const auto strategy = model::make_strategy(start.search(), current_model(caller), task, related);

  v1::SuggestResponse::Best best;
  const auto started = Clock::now();
  for (v1::Budget spent; !covers(spent, budget);) {
    const std::vector<kernels::Config> proposed = strategy->propose(1);
    if (proposed.empty()) break;
    v1::Prediction next;
    *next.mutable_config() = kernels::to_proto(proposed.front());
    next.set_score(strategy->score(proposed.front()).value_or(0));
    const std::optional<v1::SuggestRequest> answer = ask(next);
    if (!answer) break;

    v1::Trial trial = answered_trial(next, *answer);
    if (!start.no_store()) history.record(trial, v1::Trial::SUGGESTED);
    strategy->tell(trial);
    if (trial.has_time_ms() && (!best.has_trial() || trial.time_ms() < best.trial().time_ms())) {
      *best.mutable_trial() = trial;
    }
    spent.set_top_k(spent.top_k() + 1);
    spent.set_seconds(Seconds(Clock::now() - started).count());
    spent.set_automatic(budget.automatic() && strategy->is_satisfied());
  }
  if (const auto estimate = strategy->estimate()) *best.mutable_estimate() = *estimate;
  return best;
}

model::TrainingOptions Engine::training_options(const Caller& caller) {
  return {.checkpoint = [this, &caller] {
    for (caller.check(); devices_.any_in_use(); caller.check()) {
      std::this_thread::sleep_for(kPollInterval);
    }
  }};
}

}  // namespace shortlist::server
