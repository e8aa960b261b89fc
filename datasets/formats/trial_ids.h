#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "datasets/store/spool.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::datasets {

// Ids for the trials that did not come from an export. An id depends only on what every format
// keeps, so a run that was saved in two formats counts once.
class TrialIds {
 public:
  // For at most that many trials.
  TrialIds(uint64_t trials, const std::filesystem::path& scratch_folder);

  // A trial that is like an earlier one of its group gets that id with "-2", "-3" and so on.
  std::string next(size_t group, const v1::Trial& trial);

 private:
  uint64_t count(uint64_t key);

  // A hash table of the keys so far, and how often each was met.
  Scratch table_;
};

}  // namespace shortlist::datasets
