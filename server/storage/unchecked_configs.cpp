#include "server/storage/unchecked_configs.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "kernels/space/space.h"

namespace shortlist::server {
namespace {

// If one config in 100 were wrong, a sample of this many would show it 19 times in 20.
constexpr size_t kEnoughConfigs = 300;
// Each takes 10 kB at most.
constexpr size_t kRememberedGroups = 4096;

// What an entry of `tested_drivers` starts with.
constexpr std::string_view kPassed;
constexpr std::string_view kFailed = "!";

// What first-hand trials say of a spec on a device.
struct Evidence {
  // Hashes of configs that were right. It stops growing when there are enough.
  std::set<size_t> verified;
  bool has_fault = false;

  void add_verified(size_t config) {
    if (verified.size() < kEnoughConfigs) verified.insert(config);
  }
};

size_t hash_of(const kernels::Config& config) {
  return std::hash<std::string>()(kernels::to_string(config));
}

std::string subject_of(const v1::Group& group) {
  return kernels::spec_id(group.spec()) + kernels::device_id(group.device());
}

Evidence weigh(const v1::Timings& timings) {
  Evidence evidence;
  for (const v1::Trial& trial : timings.trials()) {
    if (!kernels::is_first_hand(trial)) continue;
    // An app has no such limits as a worker has.
    evidence.has_fault |= trial.status() == v1::Trial::WRONG_RESULT ||
                          (trial.status() == v1::Trial::CRASHED && !trial.has_exceeded());
    if (kernels::is_ok(trial)) evidence.add_verified(hash_of(kernels::from_proto(trial.config())));
  }
  return evidence;
}

// So that a group's trials are read again only when they have changed.
class EvidenceCache {
 public:
  // Empty if the group is of another spec or device.
  Evidence of(datasets::Store& store, const datasets::GroupSummary& group,
              const std::string& subject) {
    const State state(store.name(), group.trials, group.changed_unix_ms);
    std::unique_lock lock(mutex_);
    if (const auto found = entries_.find(group.id); found != entries_.end()) {
      if (found->second.subject != subject) return {};
      if (found->second.state == state) return found->second.evidence;
    }
    lock.unlock();
    const v1::Timings timings = store.timings(group.id);
    if (!timings.has_group()) return {};
    const Entry entry{subject_of(timings.group()), state, weigh(timings)};
    lock.lock();
    if (entries_.size() >= kRememberedGroups) entries_.clear();
    entries_[group.id] = entry;
    return entry.subject == subject ? entry.evidence : Evidence();
  }

 private:
  using State = std::tuple<std::string, uint64_t, int64_t>;
  struct Entry {
    std::string subject;
    State state;
    Evidence evidence;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

// Over all problems.
Evidence gather(datasets::Store& store, const v1::Group& group) {
  static EvidenceCache cache;
  const std::string subject = subject_of(group);
  Evidence all;
  for (const datasets::GroupSummary& other : store.groups(kernels::family_id(group.spec()))) {
    const Evidence part = cache.of(store, other, subject);
    if (part.has_fault) return part;
    for (const size_t config : part.verified) all.add_verified(config);
  }
  return all;
}

// An entry is the mark and then the start of the driver's version, with or without the platform's
// name before it.
bool is_listed(const v1::Group& group, std::string_view mark) {
  const v1::Device& device = group.device();
  const std::string with_platform = device.platform() + ' ' + device.driver();
  return std::ranges::any_of(group.spec().tested_drivers(), [&](std::string_view entry) {
    if (!entry.starts_with(mark)) return false;
    entry.remove_prefix(mark.size());
    return !entry.empty() &&
           (device.driver().starts_with(entry) || with_platform.starts_with(entry));
  });
}

bool covers_space(const std::set<size_t>& verified, const v1::Group& group) {
  if (verified.empty()) return false;
  const kernels::Space space(kernels::Task(group),
                             {.max_configs = kEnoughConfigs, .sample_size = 1});
  if (!space.is_complete()) return false;
  for (size_t i = 0; i < space.size(); ++i) {
    if (!verified.contains(hash_of(space.config(i)))) return false;
  }
  return true;
}

}  // namespace

bool may_run_unchecked(datasets::Store& store, const v1::Group& group) {
  if (!group.spec().all_configs_correct() || is_listed(group, kFailed)) return false;
  try {
    const Evidence evidence = gather(store, group);
    return !evidence.has_fault &&
           (is_listed(group, kPassed) || evidence.verified.size() >= kEnoughConfigs ||
            covers_space(evidence.verified, group));
  } catch (const datasets::StoreError&) {
    return false;
  } catch (const kernels::BadInput&) {
    // A stored group may be one that can no longer be bound.
    return false;
  }
}

}  // namespace shortlist::server
