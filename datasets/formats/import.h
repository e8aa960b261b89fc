#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datasets/formats/timing_files.h"
#include "datasets/store/spool.h"

namespace shortlist::datasets {

// What read_timings gives, for a file of any size: the trials wait on disk.
class TimingsFile {
 public:
  // Reads and checks the whole file. Temporary files go in `scratch_folder`, if there is one.
  TimingsFile(const std::filesystem::path& file, const Overrides& overrides,
              const std::filesystem::path& scratch_folder);

  // In parts that each fit a message. One without a group continues the group of the part before.
  void for_each_part(const std::function<void(const v1::Timings&)>& take) const;

  std::vector<std::string> notes;
  uint64_t rows = 0;
  uint64_t failed = 0;
  std::optional<double> best_ms;

 private:
  class Binder;
  // Many groups may share a spec, so it is kept apart.
  struct Group {
    v1::Group rest;
    std::shared_ptr<const v1::Spec> spec;
  };

  // Each has the spool's list of the same number.
  std::deque<Group> groups_;
  Spool trials_;
};

}  // namespace shortlist::datasets
