#include "datasets/store/shared/trials.h"

#include <algorithm>
#include <unordered_map>

#include "datasets/store/records.h"
#include "kernels/base/identity.h"

namespace shortlist::datasets::shared {
namespace {

using News = SeenTrials::News;

// A process merges a group after it has added this many files, so a killed one leaves no more.
constexpr int kMaxUnmerged = 32;
// A segment of this many trials, about 1 MB, is cheap to write again. A larger one is merged only
// with at least half as many newer trials, so a group has few files and a trial is copied seldom.
constexpr uint64_t kSmallSegmentTrials = 4096;

// Other text could name any file.
bool is_id(const std::string& text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

int64_t changed_unix_ms(Segments segments) {
  return std::ranges::max(segments, {}, &Segment::changed_unix_ms).changed_unix_ms;
}

// Segments that are written one after another, and published together.
class Import {
 public:
  explicit Import(const std::filesystem::path& store) : folder_(store) {
    make_folder(folder_.path());
  }

  void start(Segment segment) {
    finish();
    segment_ = std::move(segment);
  }

  void add(std::string_view record, bool is_new) {
    if (!writer_) writer_.emplace(folder_.path() / segment_.unique);
    writer_->add(record);
    if (is_new) ++segment_.trials;
  }

  Draft& finish() {
    if (writer_) {
      writer_->finish();
      writer_.reset();
      rename(folder_.path() / segment_.unique, folder_.path() / segment_.name());
    }
    return folder_;
  }

 private:
  Draft folder_;
  Segment segment_;
  std::optional<RecordWriter> writer_;
};

}  // namespace

void Trials::make_folders() const {
  make_folder(store_ / "groups");
  segments_.make();
}

std::string Trials::add_group(const v1::Group& added) {
  std::string id = kernels::group_id(added);
  if (!group(id)) publish_records(store_, store_ / "groups" / id, {encode(added)});
  return id;
}

void Trials::add_trial(const std::string& group_id, const v1::Trial& trial) {
  Segment segment = Segment::start(group_id, family_of(group_id));
  segment.trials = 1;
  Draft draft(store_);
  write_records(draft.path(), {encode_trial(trial)});
  segments_.publish(draft, segment);
  std::unique_lock lock(mutex_);
  if (++unmerged_by_group_[group_id] < kMaxUnmerged) return;
  unmerged_by_group_.erase(group_id);
  lock.unlock();
  merge(group_id);
}

uint64_t Trials::add_parts(const TimingsSource& source) {
  Import import(store_);
  SeenTrials seen;
  std::map<std::string, int64_t> numbers;
  int64_t number = 0;
  uint64_t added = 0;
  source([&](const v1::Timings& part) {
    if (part.has_group() || numbers.empty()) {
      const std::string id = add_group(part.group());
      const auto [entry, is_first] = numbers.try_emplace(id, std::ssize(numbers));
      number = entry->second;
      if (is_first) {
        segments_.with(id, [&](Segments stored) {
          segments_.read(stored, [&](const v1::Trial& trial) { seen.add(trial, number); });
        });
      }
      import.start(Segment::start(id, kernels::family_id(part.group().spec())));
    }
    for (const v1::Trial& trial : part.trials()) {
      const std::string record = encode_trial(trial);
      const News news = seen.add(trial, number);
      if (news != News::kNone) import.add(record, news == News::kNewTrial);
      if (news == News::kNewTrial) ++added;
    }
  });
  segments_.publish_all(import.finish());
  for (const auto& entry : numbers) merge(entry.first);
  return added;
}

void Trials::flush() noexcept {
  std::unique_lock lock(mutex_);
  const std::map<std::string, int> unmerged = std::exchange(unmerged_by_group_, {});
  lock.unlock();
  for (const auto& entry : unmerged) merge(entry.first);
}

std::vector<GroupSummary> Trials::groups(const std::optional<std::string>& family) {
  std::multimap<int64_t, GroupSummary> by_age;
  for (const auto& [id, segments] : segments_.all()) {
    const Segment& first = segments.front();
    if (family && first.family != *family) continue;
    by_age.emplace(first.first_unix_us, GroupSummary{.id = id,
                                                     .kernel = kernel_of(first),
                                                     .family = first.family,
                                                     .trials = count(id, segments),
                                                     .changed_unix_ms = changed_unix_ms(segments)});
  }
  std::vector<GroupSummary> found;
  for (auto& entry : by_age) {
    if (entry.second.trials > 0) found.push_back(std::move(entry.second));
  }
  return found;
}

v1::Timings Trials::timings(const std::string& group_id) const {
  v1::Timings found;
  if (const std::optional<v1::Group> stored = group(group_id)) {
    segments_.with(group_id, [&](Segments segments) { found = assemble(*stored, segments); });
  }
  return found;
}

uint64_t Trials::trial_count() {
  uint64_t trials = 0;
  for (const auto& [id, segments] : segments_.all()) trials += count(id, segments);
  return trials;
}

uint64_t Trials::prune_trials(int64_t before_unix_ms, const std::string& kernel) {
  uint64_t pruned = 0;
  const auto prune = [&](Segments segments) {
    if (segments.empty()) return;
    const int64_t changed = changed_unix_ms(segments);
    const auto keep = [&](const v1::Trial& trial) {
      return (trial.unix_ms() != 0 ? trial.unix_ms() : changed) >= before_unix_ms;
    };
    bool keeps_all = true;
    segments_.read(segments, [&](const v1::Trial& trial) { keeps_all = keeps_all && keep(trial); });
    if (!keeps_all) pruned += segments_.rewrite(segments, keep);
  };
  for (const auto& [id, listed] : segments_.all()) {
    if (kernel.empty() || kernel_of(listed.front()) == kernel) segments_.with(id, prune, listed);
  }
  return pruned;
}

// Other nodes may add trials meanwhile, so only the files that were read are removed.
void Trials::drain_trials(const std::function<void(const v1::Timings&)>& take) const {
  for (const auto& [id, listed] : segments_.all()) {
    const v1::Group stored = required_group(id);
    const auto drain = [&](Segments segments) {
      take(assemble(stored, segments));
      segments_.remove(segments);
    };
    segments_.with(id, drain, listed);
  }
}

void Trials::check() const {
  const auto read = [&](Segments segments) { segments_.read(segments, [](const v1::Trial&) {}); };
  for (const auto& [id, listed] : segments_.all()) {
    required_group(id);
    segments_.with(id, read, listed);
  }
}

std::optional<v1::Group> Trials::group(const std::string& id) const {
  if (!is_id(id)) return std::nullopt;
  return read_if_there(store_ / "groups" / id, std::mem_fn(&RecordReader::record<v1::Group>));
}

v1::Group Trials::required_group(const std::string& id) const {
  if (std::optional<v1::Group> found = group(id)) return std::move(*found);
  throw StoreError(StoreError::Cause::kDamaged,
                   "the store " + store_.string() + " has no group " + id);
}

v1::Timings Trials::assemble(const v1::Group& group, Segments segments) const {
  v1::Timings found;
  *found.mutable_group() = group;
  std::unordered_map<std::string, v1::Trial*> by_id;
  segments_.read(segments, [&](v1::Trial& trial) {
    v1::Trial*& place = by_id[trial.id()];
    if (place != nullptr && !trial.disturbed()) return;
    if (place == nullptr) place = found.add_trials();
    *place = std::move(trial);
  });
  return found;
}

std::string Trials::family_of(const std::string& group_id) {
  const std::scoped_lock lock(mutex_);
  std::string& family = family_by_group_[group_id];
  if (family.empty()) family = kernels::family_id(required_group(group_id).spec());
  return family;
}

std::string Trials::kernel_of(const Segment& segment) {
  const std::scoped_lock lock(mutex_);
  std::string& kernel = kernel_by_family_[segment.family];
  if (kernel.empty()) kernel = required_group(segment.group).spec().name();
  return kernel;
}

// Only reading tells whether several segments overlap.
uint64_t Trials::count(const std::string& group_id, const std::vector<Segment>& listed) {
  if (listed.size() == 1) return listed.front().trials;
  std::unique_lock lock(mutex_);
  if (const Count& known = count_by_group_[group_id]; known.segments == listed) return known.trials;
  lock.unlock();
  Count found;
  const auto recount = [&](Segments segments) {
    found = {.segments = {segments.begin(), segments.end()}};
    SeenTrials seen;
    segments_.read(segments, [&](const v1::Trial& trial) {
      if (seen.add(trial) == News::kNewTrial) ++found.trials;
    });
  };
  segments_.with(group_id, recount, listed);
  lock.lock();
  count_by_group_[group_id] = found;
  return found.trials;
}

void Trials::merge(const std::string& group_id) const noexcept {
  try {
    segments_.with(group_id, [&](Segments segments) {
      if (segments.empty()) return;
      size_t first = segments.size() - 1;
      uint64_t trials = segments.back().trials;
      while (first > 0 && segments[first - 1].trials <= std::max(kSmallSegmentTrials, 2 * trials)) {
        trials += segments[--first].trials;
      }
      if (first + 1 == segments.size()) return;
      segments_.rewrite(segments.subspan(first), [](const v1::Trial&) { return true; });
    });
  } catch (const std::exception&) {
    // The trials stay where they are, and whoever next adds to the group tries again.
    return;
  }
}

}  // namespace shortlist::datasets::shared
