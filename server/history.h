#pragma once

// A task's trials in the store.

#include <optional>
#include <string>
#include <vector>

#include "datasets/store.h"
#include "kernels/task.h"

namespace shortlist::server {

class History {
 public:
  History(datasets::Store& store, const kernels::Task& task);

  // The latest trial of each config that is valid today.
  std::vector<v1::Trial> own() const;

  // The family's other groups that changed last, within a bound on their trials.
  std::vector<v1::Timings> related() const;

  // Gives the trial its id, source and time stamp, and stores it.
  void record(v1::Trial& trial, v1::Trial::Source source);

 private:
  datasets::Store& store_;
  kernels::Task task_;
  std::string group_id_;
  bool has_group_ = false;
};

}  // namespace shortlist::server
