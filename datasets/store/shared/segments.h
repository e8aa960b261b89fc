#pragma once

// The files that hold trials. A trial may be in several of its group's, and then counts once. A
// segment is removed only once another holds all that is to be kept of it, so whatever nodes do at
// the same time, and wherever one is killed, no trial is lost.

#include <functional>
#include <map>
#include <span>

#include "datasets/store/shared/files.h"
#include "datasets/store/sqlite/sqlite.h"

namespace shortlist::datasets::shared {

// All of this is in the file's name.
struct Segment {
  std::string group;
  std::string family;
  // When its first trial was written, which gives the order of segments.
  int64_t first_unix_us = 0;
  int64_t changed_unix_ms = 0;
  uint64_t trials = 0;
  std::string unique;

  // For trials that are being written now.
  static Segment start(std::string group, std::string family);
  std::string name() const;
  auto operator<=>(const Segment&) const = default;
};

// One group's, oldest first.
using Segments = std::span<const Segment>;

// The ids of any number of trials, in bounded memory.
class SeenTrials {
 public:
  enum class News { kNone, kNewTrial, kNowDisturbed };

  SeenTrials();
  // Trials with different numbers for `group` are different.
  News add(const v1::Trial& trial, int64_t group = 0);

 private:
  sqlite::Connection table_;
  sqlite::LargeCache cache_{table_};
};

class SegmentFolder {
 public:
  explicit SegmentFolder(std::filesystem::path store) : store_(std::move(store)) {}

  void make() const;

  // By group.
  std::map<std::string, std::vector<Segment>> all() const;
  // Calls `job` with the group's segments, or with `listed` first if there are any. It calls it
  // again whenever it throws Gone.
  void with(const std::string& group, const std::function<void(Segments)>& job,
            std::vector<Segment> listed = {}) const;

  // Repeats included. Throws Gone.
  void read(Segments segments, const std::function<void(v1::Trial&)>& take) const;
  // Replaces neighbouring segments by one, with the trials that pass. Returns how many did not.
  // Throws Gone, having changed nothing.
  uint64_t rewrite(Segments segments, const std::function<bool(const v1::Trial&)>& keep) const;
  void remove(Segments segments) const;

  void publish(Draft& file, const Segment& segment) const;
  // Adds all the segments in a folder, or none.
  void publish_all(Draft& folder) const;

 private:
  std::filesystem::path shard(std::string_view group) const;
  std::vector<Segment> find(std::string_view prefix) const;
  void finish_imports() const;

  std::filesystem::path store_;
};

}  // namespace shortlist::datasets::shared
