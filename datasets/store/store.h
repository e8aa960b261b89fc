#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "shortlist/v1/choice.pb.h"
#include "shortlist/v1/model.pb.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::datasets {

// A group without its spec's bulk. The ids are those of kernels/base/identity.h.
struct GroupSummary {
  std::string id;
  std::string kernel;
  std::string family;
  uint64_t trials = 0;
  // When it last gained a trial.
  int64_t changed_unix_ms = 0;
};

// The store cannot serve just now, through no fault of the request.
class StoreError : public std::runtime_error {
 public:
  // kFailed is any other, such as a lock that is never freed or a missing permission.
  enum class Cause { kDamaged, kFull, kUnreachable, kFailed };

  StoreError(Cause why, const std::string& message) : std::runtime_error(message), cause(why) {}

  Cause cause;
};

// Hands `take` timings in parts, from the first, each time that it is called. A part without a
// group continues the group of the part before.
using TimingsSource = std::function<void(const std::function<void(const v1::Timings&)>& take)>;

// Everything that outlives a daemon. Threads and processes may share a store. Each change is
// atomic, and survives the process once the call returns. A failure throws std::runtime_error.
class Store {
 public:
  virtual ~Store() = default;

  // Returns the group's id. Adding it again changes nothing.
  virtual std::string add_group(const v1::Group& group) = 0;
  // The trial must have an id. If the group has that id already, nothing is added, but a trial
  // that is now marked as disturbed replaces its earlier self.
  virtual void add_trial(const std::string& group_id, const v1::Trial& trial) = 0;
  // Adds all or none, and returns how many trials were new. If much is left to do once the source
  // has ended, it calls `check` now and then, which may throw.
  virtual uint64_t add_parts(const TimingsSource& source, const std::function<void()>& check) = 0;
  uint64_t add_timings(std::span<const v1::Timings> timings) {
    const auto source = [&](const auto& take) {
      for (const v1::Timings& part : timings) take(part);
    };
    return add_parts(source, [] {});
  }
  // Other nodes see a trial within a second of add_trial, or as soon as this has returned.
  virtual void flush() noexcept {}

  // Those that have trials, oldest first: all of them, or one family's.
  virtual std::vector<GroupSummary> groups(const std::optional<std::string>& family) = 0;
  // The group and its trials, oldest first. It is empty for an unknown id.
  virtual v1::Timings timings(const std::string& group_id) = 0;
  // It does not scan the trials.
  virtual uint64_t trial_count() = 0;
  // As PruneTrialsRequest describes. Returns how many went.
  virtual uint64_t prune_trials(int64_t before_unix_ms, const std::string& kernel) = 0;
  // Hands `take` each group's trials, and then removes them. This node must add none meanwhile.
  virtual void drain_trials(const std::function<void(const v1::Timings&)>& take) {
    for (const GroupSummary& group : groups(std::nullopt)) take(timings(group.id));
    prune_trials(INT64_MAX, "");
  }

  // Replaces any choice under that key. The plan's program is stored by its id alone, with the
  // build options: a choice comes back without source or binary.
  virtual void put_choice(const std::string& key, const v1::Choice& choice) = 0;
  virtual std::optional<v1::Choice> choice(const std::string& key) = 0;
  // Oldest first, each with its key as its id.
  virtual std::vector<v1::Choice> choices() = 0;
  virtual uint64_t choice_count() = 0;
  // Returns how many there were.
  virtual uint64_t forget_choices(std::span<const std::string> keys) = 0;

  // A cache of built programs, without their source. Past its limit, it drops those that were used
  // longest ago and that no choice names. An entry that fails its checksum counts as absent.
  virtual void put_program(const v1::Program& program) = 0;
  virtual std::optional<v1::Program> program(const std::string& id) = 0;

  // Probed profiles, by device id.
  virtual void put_device(const v1::Device& device) = 0;
  virtual std::optional<v1::Device> device(const std::string& id) = 0;

  // Returns the new model's version. It is not active yet.
  virtual uint32_t add_model(const v1::ModelInfo& info, const std::string& bytes) = 0;
  // Oldest first.
  virtual std::vector<v1::ModelInfo> models() = 0;
  virtual std::optional<std::string> model_bytes(uint32_t version) = 0;
  // Version 0 is the shipped model, which is not stored and is active at first.
  virtual uint32_t active_model() = 0;
  // The versions that have been made active and not rolled back, in that order. The last is active.
  virtual std::vector<uint32_t> activations() = 0;
  // Throws BadInput if there is no model of the last version.
  virtual void set_activations(std::span<const uint32_t> versions) = 0;
  void activate_model(uint32_t version);

  // The sole right to a named job among the nodes that share the store, for as long as the result
  // is held and the node lives. It is null if another has it.
  virtual std::shared_ptr<void> try_claim(const std::string& job) = 0;

  // For people. It holds no secret.
  virtual std::string name() = 0;
  // Empty, unless the store is working round a fault that people should know of.
  virtual std::string trouble() = 0;
  // Throws if any part is damaged or out of reach.
  virtual void check() = 0;
  // Writes a SQLite store to a file that is absent or empty.
  virtual void back_up(const std::filesystem::path& file) = 0;
};

inline constexpr uint64_t kDefaultProgramCacheBytes = uint64_t{512} << 20;

// Creates or migrates the file. One that is damaged, or from a newer version, is left untouched,
// and the exception says so.
std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& file,
                                         uint64_t program_cache_bytes = kDefaultProgramCacheBytes);

bool is_postgres_url(std::string_view store);
bool has_password(const std::string& postgres_url);

// Trials, choices and models in a PostgreSQL database, which many nodes share. `folder` gets this
// node's programs and probes, and what it has to send while the database is out of reach. The
// database must answer the first time that it is opened with this folder.
std::unique_ptr<Store> open_postgres_store(
    const std::string& url, const std::filesystem::path& folder,
    uint64_t program_cache_bytes = kDefaultProgramCacheBytes);

std::filesystem::path usual_store_file(const std::filesystem::path& home);

// The store that `url` names: postgresql://..., sqlite:PATH or a path. Empty means the home's.
std::unique_ptr<Store> open_store(const std::string& url, const std::filesystem::path& home);

// What `to` gained.
struct Copied {
  uint64_t trials = 0;
  uint64_t choices = 0;
  uint64_t models = 0;
};

// Adds the trials, choices and models that `to` lacks, so doing it again changes nothing. The
// active model stays active, unless `to` has one of its own.
Copied copy_store(Store& from, Store& to);

}  // namespace shortlist::datasets
