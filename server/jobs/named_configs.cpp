#include "server/jobs/named_configs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/base/records.h"
#include "server/jobs/choices.h"
#include "server/measure/diagnosis.h"
#include "server/measure/reference_vote.h"

namespace shortlist::server {

using kernels::Config;
using kernels::is_ok;

Measured measure_configs(std::span<const Config> configs, v1::Objective objective,
                         Measurer& measurer, TrialHistory& history, const RequestContext& caller) {
  measurer.require(objective);
  const std::vector<v1::Trial> stored = history.first_hand();
  measurer.recall(stored);
  model::TrialsByConfig trials = by_config(stored);
  const auto measure = [&](const Measurer::Entry& entry) {
    v1::Trial& trial = trials[entry.config] = measurer.measure(entry, 0, objective);
    if (is_ok(trial)) {
      if (v1::Trial again = measurer.check_again(entry); !is_ok(again)) trial = std::move(again);
    }
    if (const auto since = measurer.take_disturbed_since()) history.mark_disturbed(*since);
    history.record(trial, v1::Trial::TUNED);
  };

  std::vector<Measurer::Entry> entries;
  for (const Config& config : configs) entries.push_back(measurer.start_build(config));
  for (size_t i = 0; i < entries.size(); ++i) {
    caller.progress("benchmarking", i, entries.size());
    if (entries[i].config != measurer.default_config().config) measurer.ensure_reference();
    measure(entries[i]);
  }
  const Vote vote = vote_on_reference(
      measurer, trials, [&](const Config& config) { measure(measurer.start_build(config)); },
      caller);

  Measured measured{.doubts = measurer.doubts()};
  if (vote.doubt) measured.doubts.push_back(*vote.doubt);
  for (const Config& config : configs) {
    v1::FinishedTrial& finished = measured.trials.emplace_back();
    *finished.mutable_trial() = trials.at(config);
    finished.set_is_default(config == measurer.default_config().config);
  }
  return measured;
}

v1::Choice pinned_choice(const Measured& measured, const Measurer& measurer) {
  const v1::Trial& trial = measured.trials.back().trial();
  const v1::Trial& of_default = measured.trials.front().trial();
  if (!is_ok(trial)) {
    throw std::runtime_error(fmt::format("only a config that works can be pinned, and not {}{}{}",
                                         describe(trial), measured.doubts.empty() ? "" : "\n",
                                         fmt::join(measured.doubts, "\n")));
  }
  const Config config = kernels::from_proto(trial.config());
  v1::Choice choice = measured_choice(measurer.task(), trial);
  choice.set_pinned(true);
  if (is_ok(of_default)) compare_with_default(choice, of_default);
  choice.mutable_doubts()->Assign(measured.doubts.begin(), measured.doubts.end());
  *choice.mutable_plan() = measurer.plan_for_app(config);
  return choice;
}

}  // namespace shortlist::server
