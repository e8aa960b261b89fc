#pragma once

#include <map>
#include <mutex>

#include "datasets/store/shared/segments.h"

namespace shortlist::datasets::shared {

// The groups and trials of a shared store. Each function does what its namesake in Store does.
class Trials {
 public:
  explicit Trials(const std::filesystem::path& store) : store_(store), segments_(store) {}

  void make_folders() const;

  std::string add_group(const v1::Group& group);
  void add_trial(const std::string& group_id, const v1::Trial& trial);
  uint64_t add_parts(const TimingsSource& source);
  // Merges the segments of the groups that this process has added to.
  void flush() noexcept;

  std::vector<GroupSummary> groups(const std::optional<std::string>& family);
  v1::Timings timings(const std::string& group_id) const;
  uint64_t trial_count();
  uint64_t prune_trials(int64_t before_unix_ms, const std::string& kernel);
  void drain_trials(const std::function<void(const v1::Timings&)>& take) const;
  void check() const;

 private:
  struct Count {
    std::vector<Segment> segments;
    uint64_t trials = 0;
  };

  std::optional<v1::Group> group(const std::string& id) const;
  v1::Timings assemble(const v1::Group& group, Segments segments) const;
  v1::Group required_group(const std::string& id) const;
  std::string family_of(const std::string& group_id);
  std::string kernel_of(const Segment& segment);
  uint64_t count(const std::string& group_id, const std::vector<Segment>& listed);
  void merge(const std::string& group_id) const noexcept;

  const std::filesystem::path store_;
  const SegmentFolder segments_;
  // Guards the rest, which only saves reading.
  std::mutex mutex_;
  std::map<std::string, std::string> family_by_group_;
  std::map<std::string, std::string> kernel_by_family_;
  std::map<std::string, Count> count_by_group_;
  std::map<std::string, int> unmerged_by_group_;
};

}  // namespace shortlist::datasets::shared
