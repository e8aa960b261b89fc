#include "server/jobs/tune.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/spec/loading/load.h"
#include "model/search/search_loop.h"
#include "server/jobs/choices.h"
#include "server/jobs/finalists.h"
#include "server/measure/device_runner.h"
#include "server/measure/diagnosis.h"
#include "server/measure/reference_vote.h"

namespace shortlist::server {
namespace {

using kernels::Config;
using kernels::is_ok;

// The finalists, the default, and the trial that may be under way.
constexpr size_t kSpareTrials = kFinalists + 2;
// At most, for a kernel that is short.
constexpr Seconds kEnergyTrial{1.2};

bool is_shipped(const v1::Spec& spec) {
  return kernels::is_built_in(spec.name()) &&
         kernels::spec_id(spec) == kernels::spec_id(kernels::built_in(spec.name()));
}

// The fastest config that this very problem has had on this card, under another driver or by an
// imported or told time.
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

// The config that was chosen before, or an empty one.
Config incumbent(const TuneJob& job) {
  return job.earlier ? kernels::from_proto(job.earlier->config()) : Config();
}

// It leaves the final round its time before the deadline.
void measure_energies(model::SearchLoop& loop, const model::Strategy& strategy,
                      DeviceRunner& runner, const RequestContext& caller) {
  const std::vector<Config> configs = energy_shortlist(loop.trials());
  for (size_t i = 0; i < configs.size(); ++i) {
    if (caller.deadline() - Clock::now() < kSpareTrials * kEnergyTrial) return;
    caller.progress("measuring energy", i, configs.size());
    loop.learn(runner.measure_energy(configs[i], strategy.score(configs[i])));
  }
}

// The finalists' new trials, once all of them have worked.
std::vector<v1::Trial> final_round(const TuneJob& job, model::SearchLoop& loop, Measurer& measurer,
                                   TrialHistory& history, const RequestContext& caller) {
  caller.progress("timing the finalists", 0, 0);
  while (true) {
    std::vector<Measurer::Entry> entries;
    for (const Config& config : finalists(model::Objective(job.search), loop.trials(),
                                          measurer.default_config().config, incumbent(job))) {
      entries.push_back(measurer.start_build(config));
    }
    if (entries.empty()) {
      throw std::runtime_error(
          explain_failure(measurer.task(), measurer.default_config().config, loop.trials()));
    }
    std::vector<v1::Trial> trials = measurer.race(entries, job.search.objective());
    if (std::ranges::all_of(trials, is_ok)) return trials;
    for (v1::Trial& trial : trials) {
      if (is_ok(trial)) continue;
      history.record(trial, v1::Trial::TUNED);
      loop.learn(trial);
      v1::FinishedTrial finished;
      *finished.mutable_trial() = trial;
      finished.set_is_default(kernels::from_proto(trial.config()) ==
                              measurer.default_config().config);
      job.on_trial(finished);
      caller.note("a finalist failed when it was run again, and is dropped: " + describe(trial));
    }
  }
}

// What a job makes of its task's stored trials.
struct Past {
  std::vector<v1::Trial> settled;
  // Picks that failed by a limit that is higher now, and the choice if its trial has been pruned.
  std::vector<v1::Trial> to_retry;

  Past(const TuneJob& job, const TrialHistory& history, const Limits& limits) {
    if (job.force) return;
    std::vector<v1::Trial> stored = history.first_hand();
    if (job.earlier && !by_config(stored).contains(kernels::from_proto(job.earlier->config()))) {
      *to_retry.emplace_back().mutable_config() = job.earlier->config();
    }
    for (v1::Trial& trial : stored) {
      // A request that ended with no choice may have failed for a reason that has been mended.
      if (!is_ok(trial) && !job.earlier) continue;
      if (!limits.may_mend(trial)) {
        settled.push_back(std::move(trial));
      } else if (trial.source() == v1::Trial::TUNED) {
        to_retry.push_back(std::move(trial));
      }
    }
  }
};

// A retry gets back the benchmark that it was counted as. Where the budget is spent otherwise,
// there are only the retries.
void plan_retries(const Past& past, bool is_spent, model::SearchLoop::Options& options) {
  uint32_t retries = 0;
  for (const v1::Trial& trial : past.to_retry) {
    Config config = kernels::from_proto(trial.config());
    if (config == options.default_config || retries == options.budget.top_k()) continue;
    options.first_picks.push_back(std::move(config));
    ++retries;
  }
  if (is_spent) {
    options.budget = model::budget_of(retries);
    options.spent.Clear();
  } else {
    options.spent.set_top_k(options.spent.top_k() - std::min(options.spent.top_k(), retries));
  }
}

void note_exceeded_limits(const Past& past, TrialsByConfig trials, v1::Choice& choice) {
  for (const v1::Trial& trial : past.to_retry) {
    trials.try_emplace(kernels::from_proto(trial.config()), trial);
  }
  std::map<v1::Limit::Kind, v1::Limit> lowest;
  for (const auto& [config, trial] : trials) {
    if (!trial.has_exceeded() || trial.source() != v1::Trial::TUNED) continue;
    v1::Limit& limit = lowest.try_emplace(trial.exceeded().kind(), trial.exceeded()).first->second;
    limit.set_value(std::min(limit.value(), trial.exceeded().value()));
  }
  for (const auto& [kind, limit] : lowest) *choice.add_exceeded() = limit;
}

v1::Choice choose_winner(const v1::Search& search, std::span<const v1::Trial> raced,
                         const Measurer& measurer) {
  const model::Objective objective(search);
  model::Cost cost(objective);
  const v1::Trial& winner =
      *std::ranges::min_element(raced, {}, [&](const v1::Trial& trial) { return cost(trial); });
  const Config config = kernels::from_proto(winner.config());
  v1::Choice choice = measured_choice(measurer.task(), winner);
  if (kernels::from_proto(raced.back().config()) == measurer.default_config().config) {
    compare_with_default(choice, raced.back());
  }
  if (objective.is_energy()) {
    choice.set_fastest_energy_j(
        std::ranges::min_element(raced, {}, &v1::Trial::time_ms)->energy_j());
  }
  *choice.mutable_plan() = measurer.plan_for_app(config);
  choice.mutable_finalists()->Assign(raced.begin(), raced.end());
  choice.mutable_doubts()->Assign(measurer.doubts().begin(), measurer.doubts().end());
  objective.write_to(choice);
  return choice;
}

}  // namespace

v1::Choice tune(const TuneJob& job, const model::Model& model, Device& device, MeasurerTeam& team,
                TrialHistory& history, const RequestContext& caller) {
  Measurer& measurer = team.lead();
  measurer.require(job.search.objective());
  const kernels::Task& task = measurer.task();
  const auto& [default_config, default_note] = measurer.default_config();
  // The note is for whoever can mend the spec.
  if (!default_note.empty() && !is_shipped(task.spec())) caller.note(default_note);
  const v1::Budget budget = model::full_budget(job.search);
  const bool has_count = !budget.automatic() && budget.top_k() != model::kWholeSpace;
  DeviceRunner runner(device, team, history, caller,
                      {.total_picks = has_count ? budget.top_k() : 0,
                       .spare_trials = kSpareTrials,
                       .on_trial = job.on_trial});
  caller.progress("ranking", 0, 0);
  // These go on while the model ranks the space.
  runner.start_build(default_config);
  runner.start_preparing();
  const std::vector<v1::Timings> related =
      history.related(job.force ? std::vector<v1::Trial>() : history.second_hand());
  const auto strategy = model::make_strategy(job.search, model, task, related);
  const Past past(job, history, measurer.limits());
  const bool is_spent = job.earlier && model::covers(job.earlier->budget(), budget);
  model::SearchLoop::Options options{.budget = budget,
                                     .spent = job.earlier ? job.earlier->budget() : v1::Budget(),
                                     .default_config = default_config};
  plan_retries(past, is_spent, options);
  if (!is_spent && (job.search.strategy().empty() || job.search.strategy() == "guided")) {
    if (auto config = hint(task, related)) options.first_picks.push_back(std::move(*config));
    const v1::Budget& asked = job.search.budget();
    if (!asked.has_top_k() && !asked.has_seconds() && !asked.automatic() && !device.is_cpu() &&
        !model.knows(task.spec())) {
      options.extra_until_seconds = model::kNewKernelSeconds;
      // NVRTC takes about a tenth of a second, so waves would spend most of theirs on stragglers.
      options.is_eager = task.spec().backend() == v1::CUDA;
    }
  }
  model::SearchLoop loop(*strategy, runner, std::move(options));
  for (const v1::Trial& trial : past.settled) loop.learn(trial);
  measurer.recall(past.settled);
  loop.run();
  runner.finish_preparing();

  measurer.ensure_reference();
  const auto measure_again = [&](const Config& config) {
    loop.learn(runner.benchmark_again(config, strategy->score(config)));
  };
  const Vote vote = vote_on_reference(measurer, loop.trials(), measure_again, caller);
  if (vote.is_tied) throw std::runtime_error(vote.doubt.value());
  const bool is_for_energy = job.search.objective() == v1::ENERGY;
  if (is_for_energy) measure_energies(loop, *strategy, runner, caller);

  v1::Choice choice =
      choose_winner(job.search, final_round(job, loop, measurer, history, caller), measurer);
  if (std::ranges::any_of(choice.finalists(), &v1::Trial::disturbed)) {
    choice.set_challenged(true);
    caller.note(
        "other work on the device disturbed the final round, so the next request holds it again");
  }
  if (vote.doubt) choice.add_doubts(*vote.doubt);
  *choice.mutable_budget() = is_spent ? job.earlier->budget() : loop.spent();
  note_exceeded_limits(past, loop.trials(), choice);
  // The estimate has been calibrated on times alone.
  if (is_for_energy) return choice;
  if (const auto estimate = strategy->estimate()) *choice.mutable_estimate() = *estimate;
  return choice;
}

}  // namespace shortlist::server
