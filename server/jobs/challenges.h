#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "server/storage/choice_cache.h"

namespace shortlist::server {

// Holds the trials of a sweep, or of named configs, against the stored choices. A choice is marked
// as challenged as soon as another config is better or its own fails, so that it is not handed out
// again even if the job is cut short.
class Challenges {
 public:
  struct Challenged {
    kernels::Task task;
    // It has the choice's objective, and a budget that any choice has spent.
    v1::Search search;
  };

  Challenges(datasets::Store& store, ChoiceCache& choices, const std::string& kernel);

  void see(const kernels::Task& task, const v1::Trial& trial);
  // Adds them to the task's stored choices.
  void see_doubts(const kernels::Task& task, std::span<const std::string> doubts);
  // By the choice's id.
  const std::map<std::string, Challenged>& challenged() const { return challenged_; }

 private:
  ChoiceCache& choices_;
  // Those that the kernel may have a choice for.
  std::set<model::Objective> objectives_{model::Objective()};
  std::map<kernels::Problem, double> fastest_ms_;
  std::map<std::string, Challenged> challenged_;
};

}  // namespace shortlist::server
