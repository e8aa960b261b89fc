#include "server/storage/trial_history.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <ranges>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"

namespace shortlist::server {
namespace {

// Reading more would cost a request more time and memory than it gains. Training reads them all.
constexpr uint64_t kMaxRelatedTrials = 20'000;
constexpr size_t kMaxRelatedGroups = 32;
constexpr size_t kMaxRecorded = 1000;

template <typename Read>
auto unless_unreachable(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const datasets::StoreError& error) {
    if (error.cause != datasets::StoreError::Cause::kUnreachable) throw;
    return std::nullopt;
  }
}

}  // namespace

TrialHistory::TrialHistory(datasets::Store& store, const kernels::Task& task)
    : store_(store), task_(task), group_id_(kernels::group_id(task.group())) {}

v1::Timings TrialHistory::timings() const {
  if (auto stored = unless_unreachable([&] { return store_.timings(group_id_); })) {
    return std::move(*stored);
  }
  v1::Timings recent;
  recent.mutable_trials()->Assign(recorded_.begin(), recorded_.end());
  return recent;
}

std::set<kernels::Config> TrialHistory::tried(const Limits& limits) const {
  const v1::Timings all = timings();
  std::set<kernels::Config> configs;
  for (const v1::Trial& trial : all.trials()) {
    if (kernels::is_first_hand(trial) && limits.may_mend(trial)) {
      configs.erase(kernels::from_proto(trial.config()));
    } else {
      configs.insert(kernels::from_proto(trial.config()));
    }
  }
  return configs;
}

std::vector<v1::Trial> TrialHistory::first_hand() const { return latest(true); }

std::vector<v1::Trial> TrialHistory::second_hand() const { return latest(false); }

std::vector<v1::Trial> TrialHistory::latest(bool is_first_hand) const {
  v1::Timings all = timings();
  std::set<kernels::Config> seen;
  std::vector<v1::Trial> trials;
  for (v1::Trial& trial : *all.mutable_trials() | std::views::reverse) {
    if (trial.disturbed() || kernels::is_first_hand(trial) != is_first_hand) continue;
    const kernels::Config config = kernels::from_proto(trial.config());
    if (task_.is_valid(config) && seen.insert(config).second) {
      trials.push_back(std::move(trial));
    }
  }
  std::ranges::reverse(trials);
  return trials;
}

std::vector<v1::Timings> TrialHistory::related(const std::vector<v1::Trial>& own) const {
  std::vector<datasets::GroupSummary> groups =
      unless_unreachable([&] {
        return store_.groups(kernels::family_id(task_.spec()));
      }).value_or(std::vector<datasets::GroupSummary>());
  std::ranges::sort(groups, std::greater(), &datasets::GroupSummary::changed_unix_ms);
  std::vector<v1::Timings> related;
  if (!own.empty()) {
    *related.emplace_back().mutable_group() = task_.group();
    related.back().mutable_trials()->Assign(own.begin(), own.end());
  }
  uint64_t trials = 0;
  for (const datasets::GroupSummary& group : groups) {
    if (related.size() == kMaxRelatedGroups) break;
    if (group.id == group_id_ || trials + group.trials > kMaxRelatedTrials) continue;
    auto timings = unless_unreachable([&] { return store_.timings(group.id); });
    if (!timings) break;
    related.push_back(std::move(*timings));
    trials += group.trials;
  }
  return related;
}

void TrialHistory::record(v1::Trial& trial, v1::Trial::Source source) {
  if (recorded_.empty()) store_.add_group(task_.group());
  std::random_device entropy;
  trial.set_id(fmt::format("{:08x}{:04x}", entropy(), entropy() & 0xFFFF));
  trial.set_source(source);
  trial.set_unix_ms(kernels::unix_ms_now());
  store_.add_trial(group_id_, trial);
  recorded_.push_back(trial);
  if (recorded_.size() > kMaxRecorded) recorded_.pop_front();
}

void TrialHistory::mark_disturbed(int64_t since_unix_ms) {
  for (v1::Trial& trial : recorded_) {
    if (trial.unix_ms() < since_unix_ms || !trial.has_time_ms() || trial.disturbed()) continue;
    trial.set_disturbed(true);
    store_.add_trial(group_id_, trial);
  }
}

}  // namespace shortlist::server
