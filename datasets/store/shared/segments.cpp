#include "datasets/store/shared/segments.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <sstream>

namespace shortlist::datasets::shared {
namespace {

namespace fs = std::filesystem;

// Segments are filed by the first digit of their group's id, to keep listings short.
constexpr std::string_view kShards = "0123456789abcdef";
// Each try that fails means that another node has just merged the same group.
constexpr int kMaxTries = 100;

// It never gives the same twice, or goes back.
int64_t next_unix_us() {
  static std::mutex mutex;
  static int64_t last = 0;
  const std::scoped_lock lock(mutex);
  const int64_t now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  return last = std::max(last + 1, now);
}

std::optional<Segment> parse(const std::string& name) {
  std::string words = name;
  std::ranges::replace(words, '.', ' ');
  Segment found;
  std::istringstream(words) >> found.group >> found.family >> found.first_unix_us >>
      found.changed_unix_ms >> found.trials >> found.unique;
  if (found.name() != name) return std::nullopt;
  return found;
}

// A listing that a merge runs through may have neither the old files nor the new one. If nothing
// has gone since the listing before, there was no such merge.
std::vector<std::string> settled_list(const fs::path& folder, std::string_view prefix) {
  std::vector<std::string> names = list(folder, prefix);
  for (int tries = 0; tries < kMaxTries; ++tries) {
    const std::vector<std::string> before = std::exchange(names, list(folder, prefix));
    if (std::ranges::includes(names, before)) break;
  }
  return names;
}

}  // namespace

Segment Segment::start(std::string group, std::string family) {
  const int64_t now_us = next_unix_us();
  return {.group = std::move(group),
          .family = std::move(family),
          .first_unix_us = now_us,
          .changed_unix_ms = now_us / 1000,
          .unique = unique_name()};
}

std::string Segment::name() const {
  return fmt::format("{}.{}.{}.{}.{}.{}", group, family, first_unix_us, changed_unix_ms, trials,
                     unique);
}

SeenTrials::SeenTrials() {
  table_.run_script(
      "PRAGMA journal_mode = OFF; BEGIN; "
      "CREATE TABLE seen (number, id, disturbed, PRIMARY KEY (number, id)) WITHOUT ROWID");
}

SeenTrials::News SeenTrials::add(const v1::Trial& trial, int64_t group) {
  if (table_.change("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", group, trial.id(),
                    int64_t{trial.disturbed() ? 1 : 0}) != 0) {
    return News::kNewTrial;
  }
  const bool is_marked =
      trial.disturbed() &&
      table_.change("UPDATE seen SET disturbed = 1 WHERE number = ? AND id = ? AND NOT disturbed",
                    group, trial.id()) != 0;
  return is_marked ? News::kNowDisturbed : News::kNone;
}

void SegmentFolder::make() const {
  for (const char* folder : {"imports", "trials"}) make_folder(store_ / folder);
  for (const char digit : kShards) make_folder(shard({&digit, 1}));
}

std::map<std::string, std::vector<Segment>> SegmentFolder::all() const {
  finish_imports();
  std::map<std::string, std::vector<Segment>> groups;
  for (const char digit : kShards) {
    for (const Segment& segment : find({&digit, 1})) groups[segment.group].push_back(segment);
  }
  return groups;
}

void SegmentFolder::with(const std::string& group, const std::function<void(Segments)>& job,
                         std::vector<Segment> listed) const {
  for (int tries = 1;; ++tries, listed.clear()) {
    if (listed.empty()) {
      finish_imports();
      listed = find(group);
    }
    try {
      return job(listed);
    } catch (const Gone&) {
      if (tries == kMaxTries) throw;
    }
  }
}

void SegmentFolder::read(Segments segments, const std::function<void(v1::Trial&)>& take) const {
  v1::Trial trial;
  for (const Segment& segment : segments) {
    RecordReader reader(shard(segment.group) / segment.name());
    while (reader.next(trial)) take(trial);
  }
}

uint64_t SegmentFolder::rewrite(Segments segments,
                                const std::function<bool(const v1::Trial&)>& keep) const {
  Segment merged = segments.front();
  merged.changed_unix_ms =
      std::ranges::max(segments, {}, &Segment::changed_unix_ms).changed_unix_ms;
  merged.trials = 0;
  merged.unique = unique_name();
  uint64_t dropped = 0;
  Draft draft(store_);
  RecordWriter writer(draft.path());
  SeenTrials seen;
  read(segments, [&](const v1::Trial& trial) {
    const SeenTrials::News news = seen.add(trial);
    const bool is_kept = keep(trial);
    if (news == SeenTrials::News::kNewTrial) ++(is_kept ? merged.trials : dropped);
    if (news != SeenTrials::News::kNone && is_kept) writer.add(trial.SerializeAsString());
  });
  writer.finish();
  // Going on after another node has rewritten them would bring back what that one has pruned.
  if (!std::ranges::includes(find(merged.group), segments)) {
    throw Gone(shard(merged.group) / segments.front().name());
  }
  if (merged.trials > 0) {
    publish(draft, merged);
    sync_folder(shard(merged.group));
  }
  remove(segments);
  return dropped;
}

void SegmentFolder::remove(Segments segments) const {
  for (const Segment& segment : segments) remove_file(shard(segment.group) / segment.name());
}

void SegmentFolder::publish(Draft& file, const Segment& segment) const {
  file.publish(shard(segment.group) / segment.name());
}

void SegmentFolder::publish_all(Draft& folder) const {
  sync_folder(folder.path());
  folder.publish(store_ / "imports" / unique_name());
  finish_imports();
}

fs::path SegmentFolder::shard(std::string_view group) const {
  return store_ / "trials" / group.substr(0, 1);
}

std::vector<Segment> SegmentFolder::find(std::string_view prefix) const {
  std::vector<Segment> found;
  for (const std::string& name : settled_list(shard(prefix), prefix)) {
    if (std::optional<Segment> segment = parse(name)) found.push_back(std::move(*segment));
  }
  std::ranges::sort(found);
  return found;
}

// Every reader does this first, so an import is whole even if its process was killed here.
void SegmentFolder::finish_imports() const {
  for (const std::string& import : list(store_ / "imports")) {
    const fs::path folder = store_ / "imports" / import;
    for (const std::string& name : list(folder)) move_file(folder / name, shard(name) / name);
    rmdir(folder.c_str());
  }
}

}  // namespace shortlist::datasets::shared
