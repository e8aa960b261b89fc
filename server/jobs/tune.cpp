#include "server/jobs/tune.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"
#include "model/search/search_loop.h"
#include "server/measure/device_runner.h"
#include "server/measure/diagnosis.h"

namespace shortlist::server {
namespace {

using kernels::Config;
using kernels::is_ok;

// Timing noise seldom puts the true best lower than third.
constexpr size_t kFinalists = 3;
// A config that is further than this behind the best is not behind by bad luck.
constexpr double kFinalistMargin = 1.25;

v1::Choice make_choice(const kernels::Task& task, const Config& config, v1::Choice::Origin origin) {
  v1::Choice choice;
  choice.set_kernel(task.spec().name());
  *choice.mutable_problem() = task.group().problem();
  choice.set_device(task.device().name());
  *choice.mutable_config() = kernels::to_proto(config);
  choice.set_origin(origin);
  choice.set_group_id(kernels::group_id(task.group()));
  choice.set_unix_ms(kernels::unix_ms_now());
  return choice;
}

// The fastest config that this very problem has had on this card under another driver.
std::optional<Config> hint(const kernels::Task& task, std::span<const v1::Timings> related) {
  for (const v1::Timings& timings : related) {
    const v1::Group& group = timings.group();
    if (group.device().name() != task.device().name() ||
        kernels::from_proto(group.problem()) != task.problem() ||
        kernels::spec_id(group.spec()) != kernels::spec_id(task.spec())) {
      continue;
    }
    const auto best = std::ranges::min_element(timings.trials(), {}, [](const v1::Trial& trial) {
      return is_ok(trial) ? trial.time_ms() : INFINITY;
    });
    if (best == timings.trials().end() || !is_ok(*best)) continue;
    if (Config config = kernels::from_proto(best->config()); task.is_valid(config)) return config;
  }
  return std::nullopt;
}

double cost_ms(const v1::Search& search, const v1::Trial& trial) {
  return model::cost_ms(search, trial.time_ms(), trial.compile_ms());
}

// The default comes last, if it works.
std::vector<Measurer::Entry> finalists(const v1::Search& search, const TrialsByConfig& trials,
                                       Measurer& measurer) {
  const Config& default_config = measurer.default_config().config;
  std::multimap<double, const Config*> by_cost;
  for (const auto& [config, trial] : trials) {
    if (is_ok(trial) && config != default_config) by_cost.emplace(cost_ms(search, trial), &config);
  }
  std::vector<Measurer::Entry> entries;
  for (const auto& [cost, config] : by_cost) {
    if (entries.size() == kFinalists || cost > by_cost.begin()->first * kFinalistMargin) break;
    entries.push_back(measurer.start_build(*config));
  }
  if (is_ok(trials.at(default_config))) entries.push_back(measurer.start_build(default_config));
  return entries;
}

// The finalists' new trials, once all of them have worked.
std::vector<v1::Trial> final_round(const v1::Search& search, model::SearchLoop& loop,
                                   Measurer& measurer, TrialHistory& history,
                                   const RequestContext& caller) {
  caller.progress("timing the finalists", 0, 0);
  while (true) {
    const std::vector<Measurer::Entry> entries = finalists(search, loop.trials(), measurer);
    if (entries.empty()) return {};
    if (measurer.lacks_reference()) measurer.measure(entries.back(), 0);
    std::vector<v1::Trial> trials = measurer.race(entries);
    if (std::ranges::all_of(trials, is_ok)) return trials;
    for (v1::Trial& trial : trials) {
      if (is_ok(trial)) continue;
      history.record(trial, v1::Trial::TUNED);
      loop.learn(trial);
      caller.note("a finalist failed when it was run again, and is dropped: " + describe(trial));
    }
  }
}

}  // namespace

v1::Choice tune(const TuneJob& job, const model::Model& model, Device& device, Measurer& measurer,
                TrialHistory& history, const RequestContext& caller) {
  const kernels::Task& task = measurer.task();
  const auto& [default_config, default_note] = measurer.default_config();
  if (!default_note.empty()) caller.note(default_note);
  const v1::Budget budget = model::full_budget(job.search);
  const bool has_count = !budget.automatic() && budget.top_k() != model::kWholeSpace;
  DeviceRunner runner(device, measurer, history, caller,
                      {.total_picks = has_count ? budget.top_k() : 0,
                       // The finalists, the default, and the trial that may be under way.
                       .spare_trials = kFinalists + 2,
                       .on_trial = job.on_trial});
  // It compiles while the model ranks the space.
  runner.start_build(default_config);

  caller.progress("ranking", 0, 0);
  const std::vector<v1::Timings> related = history.related();
  const auto strategy = model::make_strategy(job.search, model, task, related);
  const bool is_guided = job.search.strategy().empty() || job.search.strategy() == "guided";
  const v1::Budget& asked = job.search.budget();
  const bool deserves_more = !asked.has_top_k() && !asked.has_seconds() && !asked.automatic() &&
                             !device.is_cpu() && !model.knows(task.spec());
  model::SearchLoop loop(
      *strategy, runner,
      {.budget = budget,
       .spent = job.spent.value_or(v1::Budget()),
       .default_config = default_config,
       .first_pick = is_guided ? hint(task, related) : std::nullopt,
       .extra_until_seconds = is_guided && deserves_more ? model::kNewKernelSeconds : 0});
  for (const v1::Trial& trial : job.force ? std::vector<v1::Trial>() : history.own()) {
    // A request that ended with no choice may have failed for a reason that has been mended.
    if (is_ok(trial) || job.spent) loop.learn(trial);
  }
  loop.run();

  const std::vector<v1::Trial> raced = final_round(job.search, loop, measurer, history, caller);
  const auto suspicion = suspect_reference(task, default_config, loop.trials());
  if (raced.empty()) {
    throw std::runtime_error(explain_failure(default_config, loop.trials()) +
                             (suspicion ? "\n" + *suspicion : ""));
  }
  if (suspicion) caller.note(*suspicion);

  const v1::Trial& winner = *std::ranges::min_element(
      raced, {}, [&](const v1::Trial& trial) { return cost_ms(job.search, trial); });
  const Config config = kernels::from_proto(winner.config());
  v1::Choice choice = make_choice(task, config, v1::Choice::MEASURED);
  choice.set_time_ms(winner.time_ms());
  if (is_ok(loop.trials().at(default_config))) choice.set_default_time_ms(raced.back().time_ms());
  *choice.mutable_plan() = measurer.plan(config);
  *choice.mutable_budget() = loop.spent();
  if (const auto estimate = strategy->estimate()) *choice.mutable_estimate() = *estimate;
  if (job.search.has_expected_launches()) {
    choice.set_expected_launches(job.search.expected_launches());
  }
  return choice;
}

v1::Choice best_so_far(const kernels::Task& task, const std::optional<v1::Choice>& earlier,
                       const TrialHistory& history) {
  const Config default_config = kernels::default_config(task).config;
  v1::Choice best = earlier.value_or(make_choice(task, default_config, v1::Choice::DEFAULT));
  std::optional<v1::Trial> default_trial;
  for (const v1::Trial& trial : history.own()) {
    if (trial.source() != v1::Trial::TUNED && trial.source() != v1::Trial::COLLECTED) continue;
    const Config config = kernels::from_proto(trial.config());
    if (config == default_config) default_trial = trial;
    // The earlier choice has beaten these, in a closer contest than their own times are.
    if (earlier && trial.unix_ms() <= earlier->unix_ms()) continue;
    if (!is_ok(trial) || (best.has_time_ms() && trial.time_ms() >= best.time_ms())) continue;
    best = make_choice(task, config, v1::Choice::MEASURED);
    best.set_time_ms(trial.time_ms());
  }
  if (best.origin() == v1::Choice::CACHED) return best;
  // Unless the default has been timed, nothing is known to beat it.
  if (!default_trial && !earlier) best = make_choice(task, default_config, v1::Choice::DEFAULT);
  if (default_trial && is_ok(*default_trial)) best.set_default_time_ms(default_trial->time_ms());
  if (default_trial && !best.has_time_ms()) throw Late();
  *best.mutable_plan() = kernels::make_plan(task, kernels::from_proto(best.config()));
  return best;
}

}  // namespace shortlist::server
