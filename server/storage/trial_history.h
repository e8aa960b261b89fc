#pragma once

// A task's trials in the store.

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "datasets/store/store.h"
#include "kernels/spec/task.h"

namespace shortlist::server {

// While a shared store is out of reach, it holds only what this object has recorded.
class TrialHistory {
 public:
  TrialHistory(datasets::Store& store, const kernels::Task& task);

  // The latest trial of each config that is valid today, leaving out disturbed ones.
  std::vector<v1::Trial> own() const;
  // The configs that have any trial.
  std::set<kernels::Config> tried() const;

  // The family's other groups that changed last, within a bound on their trials.
  std::vector<v1::Timings> related() const;

  // Gives the trial its id, source and time stamp, and stores it.
  void record(v1::Trial& trial, v1::Trial::Source source);
  // Marks the times that this object has recorded since then.
  void mark_disturbed(int64_t since_unix_ms);

 private:
  v1::Timings timings() const;

  datasets::Store& store_;
  kernels::Task task_;
  std::string group_id_;
  // The latest of those that it has recorded.
  std::deque<v1::Trial> recorded_;
};

}  // namespace shortlist::server
