#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shortlist/v1/choice.pb.h"
#include "shortlist/v1/model.pb.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::datasets {

// A group without its spec's bulk. The ids are those of kernels/identity.h.
struct GroupSummary {
  std::string id;
  std::string kernel;
  std::string family;
  uint64_t trials = 0;
  // When it last gained a trial.
  int64_t changed_unix_ms = 0;
};

// Everything that outlives a daemon. Threads and processes may share a store. Each change is
// atomic, and survives the process once the call returns. A failure throws std::runtime_error.
class Store {
 public:
  virtual ~Store() = default;

  // Returns the group's id. Adding it again changes nothing.
  virtual std::string add_group(const v1::Group& group) = 0;
  // The trial must have an id. If the group has that id already, nothing is added.
  virtual void add_trial(const std::string& group_id, const v1::Trial& trial) = 0;
  // Adds all or none, and returns how many trials were new.
  virtual uint64_t add_timings(std::span<const v1::Timings> timings) = 0;

  // Those that have trials, oldest first: all of them, or one family's.
  virtual std::vector<GroupSummary> groups(const std::optional<std::string>& family) = 0;
  // The group and its trials, oldest first. It is empty for an unknown id.
  virtual v1::Timings timings(const std::string& group_id) = 0;
  // It does not scan the trials.
  virtual uint64_t trial_count() = 0;

  // Replaces any choice under that key. The plan's program is stored by its id alone, with the
  // build options: a choice comes back without source or binary.
  virtual void put_choice(const std::string& key, const v1::Choice& choice) = 0;
  virtual std::optional<v1::Choice> choice(const std::string& key) = 0;
  virtual std::vector<v1::Choice> choices() = 0;
  virtual uint64_t choice_count() = 0;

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
  virtual void activate_model(uint32_t version) = 0;
  virtual uint32_t active_model() = 0;
};

inline constexpr uint64_t kDefaultProgramCacheBytes = uint64_t{512} << 20;

// Creates or migrates the file. One that is damaged, or from a newer version, is left untouched,
// and the exception says so.
std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& file,
                                         uint64_t program_cache_bytes = kDefaultProgramCacheBytes);

}  // namespace shortlist::datasets
