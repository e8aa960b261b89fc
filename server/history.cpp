#include "server/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <ranges>
#include <set>

#include "kernels/identity.h"
#include "kernels/records.h"

namespace shortlist::server {
namespace {

// Reading more would cost a request more time and memory than it gains. Training reads them all.
constexpr uint64_t kMaxRelatedTrials = 20'000;
constexpr size_t kMaxRelatedGroups = 32;

}  // namespace

History::History(datasets::Store& store, const kernels::Task& task)
    : store_(store), task_(task), group_id_(kernels::group_id(task.group())) {}

std::vector<v1::Trial> History::own() const {
  v1::Timings timings = store_.timings(group_id_);
  std::set<kernels::Config> seen;
  std::vector<v1::Trial> trials;
  for (v1::Trial& trial : *timings.mutable_trials() | std::views::reverse) {
    const kernels::Config config = kernels::from_proto(trial.config());
    if (!trial.disturbed() && task_.is_valid(config) && seen.insert(config).second) {
      trials.push_back(std::move(trial));
    }
  }
  std::ranges::reverse(trials);
  return trials;
}

std::vector<v1::Timings> History::related() const {
  std::vector<datasets::GroupSummary> groups = store_.groups(kernels::family_id(task_.spec()));
  std::ranges::sort(groups, std::greater(), &datasets::GroupSummary::changed_unix_ms);
  std::vector<v1::Timings> related;
  uint64_t trials = 0;
  for (const datasets::GroupSummary& group : groups) {
    if (related.size() == kMaxRelatedGroups) break;
    if (group.id == group_id_ || trials + group.trials > kMaxRelatedTrials) continue;
    related.push_back(store_.timings(group.id));
    trials += group.trials;
  }
  return related;
}

void History::record(v1::Trial& trial, v1::Trial::Source source) {
  if (!has_group_) store_.add_group(task_.group());
  has_group_ = true;
  std::random_device entropy;
  trial.set_id(fmt::format("{:08x}{:04x}", entropy(), entropy() & 0xFFFF));
  trial.set_source(source);
  trial.set_unix_ms(kernels::unix_ms_now());
  store_.add_trial(group_id_, trial);
}

}  // namespace shortlist::server
