// The Engine's searches in which the caller does the timing.

#include "kernels/base/node_folder.h"
#include "kernels/base/posix.h"
#include "kernels/base/records.h"
#include "kernels/spec/loading/target.h"
#include "model/search/budget.h"
#include "server/jobs/choices.h"
#include "server/jobs/engine.h"

namespace shortlist::server {
namespace {

using kernels::make_task;

// With no trial if the choice has no time.
v1::SuggestResponse::Best best_of(const v1::Choice& choice) {
  v1::SuggestResponse::Best best;
  if (!choice.has_time_ms()) return best;
  *best.mutable_trial()->mutable_config() = choice.config();
  best.mutable_trial()->set_status(v1::Trial::OK);
  best.mutable_trial()->set_time_ms(choice.time_ms());
  if (choice.has_estimate()) *best.mutable_estimate() = choice.estimate();
  return best;
}

v1::Choice choice_of(const kernels::Task& task, const Suggested& found) {
  const v1::Trial& trial = found.best.trial();
  v1::Choice choice = make_choice(task, kernels::from_proto(trial.config()), v1::Choice::MEASURED);
  choice.set_time_ms(trial.time_ms());
  *choice.mutable_budget() = found.spent;
  if (found.best.has_estimate()) *choice.mutable_estimate() = found.best.estimate();
  return choice;
}

}  // namespace

v1::SuggestResponse::Best Engine::suggest(const v1::SuggestRequest::Start& start,
                                          const RequestContext& caller, const Ask& ask) {
  if (start.choose()) return choose_with_caller(start, caller, ask);
  const Quota::Share share = searches_.take();
  // With no device named, the caller's is unknown: it may be no OpenCL device at all.
  v1::Device unknown;
  unknown.set_name("unknown device");
  const kernels::Task task = start.target().device_case() == v1::Target::DEVICE_NOT_SET
                                 ? make_task(start.target(), unknown)
                                 : task_on_any_device(start.target(), caller);
  TrialHistory history(*store_, task);
  return server::suggest(start, task, current_model(caller), history, ask).best;
}

v1::SuggestResponse::Best Engine::choose_with_caller(const v1::SuggestRequest::Start& start,
                                                     const RequestContext& caller, const Ask& ask) {
  const v1::Budget budget = model::full_budget(start.search());
  const kernels::Task key = task_of_callers_choice(start.target());
  const std::string id = ChoiceCache::id(key, start.search());
  const auto search = [&] {
    // Each rank of a job may have a daemon of its own, and those share only the home.
    const std::filesystem::path lock_file =
        kernels::node_folder(home()) / ("choosing-" + id + ".lock");
    std::optional<kernels::Descriptor> lock;
    caller.poll([&] { return (lock = kernels::try_lock(lock_file)).has_value(); });
    const std::shared_ptr<void> claim = claim_choice(key, start.search(), caller);
    std::optional<v1::Choice> choice = choices_.find(key, start.search());
    if (!choice || !is_final(*choice, budget, options_.limits)) {
      const Quota::Share share = searches_.take();
      const kernels::Task task = make_task(start.target(), key.device());
      TrialHistory history(*store_, task);
      const Suggested found = server::suggest(start, task, current_model(caller), history, ask);
      if (found.is_stopped) throw Cancelled();
      if (!found.best.has_trial()) return v1::Choice();
      choice = choice_of(task, found);
      choices_.put(key, start.search(), *choice);
    }
    // Whoever locks a new file of this name finds the choice.
    std::filesystem::remove(lock_file);
    return *choice;
  };
  SingleFlight::Outcome outcome;
  do {
    outcome = single_flight_.run(id, caller, search);
  } while (outcome.is_shared && !is_final(outcome.choice, budget, options_.limits));
  return best_of(outcome.choice);
}

}  // namespace shortlist::server
