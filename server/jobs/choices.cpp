#include "server/jobs/choices.h"

#include <algorithm>

#include "kernels/analysis/signature.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "server/measure/reference_vote.h"

namespace shortlist::server {

using kernels::Config;
using kernels::is_ok;

v1::Choice make_choice(const kernels::Task& task, const Config& config, v1::Choice::Origin origin) {
  v1::Choice choice;
  choice.set_kernel(task.spec().name());
  *choice.mutable_problem() = task.group().problem();
  choice.set_device(task.device().name());
  *choice.mutable_config() = kernels::to_proto(config);
  choice.set_origin(origin);
  choice.set_group_id(kernels::group_id(task.group()));
  choice.set_cache(task.group().cache());
  choice.set_unix_ms(kernels::unix_ms_now());
  return choice;
}

v1::Choice measured_choice(const kernels::Task& task, const v1::Trial& trial) {
  v1::Choice choice = make_choice(task, kernels::from_proto(trial.config()), v1::Choice::MEASURED);
  choice.set_time_ms(trial.time_ms());
  if (trial.has_energy_j()) choice.set_energy_j(trial.energy_j());
  return choice;
}

void compare_with_default(v1::Choice& choice, const v1::Trial& trial) {
  choice.set_default_time_ms(trial.time_ms());
  if (trial.has_energy_j()) choice.set_default_energy_j(trial.energy_j());
}

bool is_final(const v1::Choice& choice, const v1::Budget& budget, const Limits& limits) {
  if (choice.pinned()) return true;
  return !choice.challenged() && model::covers(choice.budget(), budget) &&
         std::ranges::none_of(choice.exceeded(),
                              [&](const v1::Limit& limit) { return limits.is_above(limit); });
}

model::TrialsByConfig by_config(std::span<const v1::Trial> trials) {
  model::TrialsByConfig found;
  for (const v1::Trial& trial : trials) found[kernels::from_proto(trial.config())] = trial;
  return found;
}

v1::Choice best_so_far(const kernels::Task& task, std::optional<v1::Choice> earlier,
                       const TrialHistory& history, const model::Objective& objective) {
  const Config default_config = kernels::default_config(task).config;
  const model::TrialsByConfig trials = by_config(history.first_hand());
  if (earlier) {
    const auto latest = trials.find(kernels::from_proto(earlier->config()));
    if (latest != trials.end() && !is_ok(latest->second) && !latest->second.has_exceeded()) {
      earlier.reset();
    }
  }
  v1::Choice best = earlier.value_or(make_choice(task, default_config, v1::Choice::DEFAULT));
  // A choice that has no plan yet has no compile time either, so that is left out.
  model::Cost cost(objective.is_energy() ? objective : model::Objective());
  for (const auto& [config, trial] : trials) {
    // The earlier choice has beaten these, in a closer contest than their own times are.
    if (earlier && trial.unix_ms() <= earlier->unix_ms()) continue;
    if (!is_ok(trial) || (best.has_time_ms() && cost(trial) >= cost(best))) continue;
    best = measured_choice(task, trial);
  }
  if (best.origin() == v1::Choice::CACHED) return best;

  const auto of_default = trials.find(default_config);
  if (of_default == trials.end()) {
    // Unless the default has been timed, nothing is known to beat it.
    if (!earlier) best = make_choice(task, default_config, v1::Choice::DEFAULT);
  } else if (is_ok(of_default->second)) {
    compare_with_default(best, of_default->second);
  } else if (!best.has_time_ms()) {
    throw Late();
  }
  if (earlier) {
    *best.mutable_doubts() = earlier->doubts();
  } else if (best.has_time_ms()) {
    if (const auto doubt = doubt_without_vote(task, default_config, trials))
      best.add_doubts(*doubt);
  }
  objective.write_to(best);
  *best.mutable_plan() = kernels::make_plan(task, kernels::from_proto(best.config()));
  kernels::set_alignments(*best.mutable_plan(), task.device());
  return best;
}

}  // namespace shortlist::server
