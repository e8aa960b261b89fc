#include "server/jobs/challenges.h"

#include <algorithm>
#include <cmath>

#include "kernels/base/records.h"
#include "server/measure/diagnosis.h"

namespace shortlist::server {
namespace {

// Two timings of one config differ by about this much.
constexpr double kLeastGain = 0.01;

// Returns whether the trial speaks against the choice, which it then marks.
bool challenge(v1::Choice& choice, const v1::Trial& trial) {
  const bool is_chosen =
      kernels::from_proto(trial.config()) == kernels::from_proto(choice.config());
  if (kernels::is_ok(trial)) {
    const model::Objective objective(choice);
    if (is_chosen || choice.pinned() || !objective.can_judge(trial)) return false;
    model::Cost cost(objective);
    const double chosen_ms = cost(choice);
    if (1 - cost(trial) / chosen_ms < kLeastGain) return false;
  } else {
    if (!is_chosen) return false;
    choice.set_pinned(false);
    choice.add_doubts("it has failed since it was chosen: " + describe(trial));
  }
  choice.set_challenged(true);
  choice.set_origin(v1::Choice::MEASURED);
  return true;
}

v1::Search search_for(const model::Objective& objective) {
  v1::Search search;
  search.mutable_budget()->set_top_k(1);
  objective.write_to(search);
  return search;
}

// What a doubt says before its particulars.
std::string_view gist(std::string_view doubt) { return doubt.substr(0, doubt.find(':')); }

}  // namespace

Challenges::Challenges(datasets::Store& store, ChoiceCache& choices, const std::string& kernel)
    : choices_(choices) {
  for (const v1::Choice& choice : store.choices()) {
    if (choice.kernel() == kernel) objectives_.emplace(choice);
  }
}

void Challenges::see(const kernels::Task& task, const v1::Trial& trial) {
  // A tighter limit than the choice was made under says nothing against it.
  if (trial.has_exceeded() || trial.disturbed()) return;
  if (kernels::is_ok(trial)) {
    double& fastest_ms = fastest_ms_.try_emplace(task.problem(), INFINITY).first->second;
    // This spares most of a sweep's trials a look in the store.
    if (trial.time_ms() >= fastest_ms && objectives_.size() == 1) return;
    fastest_ms = std::min(fastest_ms, trial.time_ms());
  }
  for (const model::Objective& objective : objectives_) {
    const v1::Search search = search_for(objective);
    std::optional<v1::Choice> choice = choices_.find(task, search);
    if (!choice || !challenge(*choice, trial)) continue;
    choices_.put(task, search, *choice);
    challenged_.try_emplace(ChoiceCache::id(task, search), Challenged{task, search});
  }
}

void Challenges::see_doubts(const kernels::Task& task, std::span<const std::string> doubts) {
  if (doubts.empty()) return;
  for (const model::Objective& objective : objectives_) {
    std::optional<v1::Choice> choice = choices_.find(task, search_for(objective));
    if (!choice) continue;
    for (const std::string& doubt : doubts) {
      const auto earlier = std::ranges::find(*choice->mutable_doubts(), gist(doubt), gist);
      *(earlier != choice->mutable_doubts()->end() ? &*earlier : choice->add_doubts()) = doubt;
    }
    choice->set_origin(v1::Choice::MEASURED);
    choices_.put(task, search_for(objective), *choice);
  }
}

}  // namespace shortlist::server
