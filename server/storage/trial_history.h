#pragma once

// A task's trials in the store.

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "datasets/store/store.h"
#include "kernels/spec/task.h"
#include "server/base/limits.h"

namespace shortlist::server {

// While a shared store is out of reach, it holds only what this object has recorded.
class TrialHistory {
 public:
  TrialHistory(datasets::Store& store, const kernels::Task& task);

  // The latest trial of each config that is valid today, leaving out disturbed ones: of those that
  // were verified here, and of those that were imported or told.
  std::vector<v1::Trial> first_hand() const;
  std::vector<v1::Trial> second_hand() const;
  // The configs that have any trial, unless the latest may have failed by a lower limit than these.
  std::set<kernels::Config> tried(const Limits& limits) const;

  // What guides a search: these trials of this task, and then the family's other groups that
  // changed last, within a bound on their trials.
  std::vector<v1::Timings> related(const std::vector<v1::Trial>& own) const;

  // Gives the trial its id, source and time stamp, and stores it.
  void record(v1::Trial& trial, v1::Trial::Source source);
  // Marks the times that this object has recorded since then.
  void mark_disturbed(int64_t since_unix_ms);

 private:
  v1::Timings timings() const;
  std::vector<v1::Trial> latest(bool is_first_hand) const;

  datasets::Store& store_;
  kernels::Task task_;
  std::string group_id_;
  // The latest of those that it has recorded.
  std::deque<v1::Trial> recorded_;
};

}  // namespace shortlist::server
