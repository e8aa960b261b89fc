#include "datasets/store/shared/shared_store.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

#include "datasets/store/records.h"
#include "datasets/store/shared/claim.h"
#include "datasets/store/shared/trials.h"
#include "kernels/base/identity.h"
#include "kernels/base/node_folder.h"

namespace shortlist::datasets::shared {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "1";

template <typename Record>
std::optional<Record> read_record(const fs::path& file) {
  return read_if_there(file, std::mem_fn(&RecordReader::record<Record>));
}

std::optional<std::string> read_text(const fs::path& file) {
  return read_if_there(file, std::mem_fn(&RecordReader::bytes));
}

class SharedStore final : public Store {
 public:
  SharedStore(fs::path folder, uint64_t program_cache_bytes)
      : folder_(std::move(folder)), trials_(folder_) {
    const std::optional<std::string> format = read_text(folder_ / "format");
    if (!format) {
      make_folder(folder_);
      for (const char* name :
           {"choices", "claims", "devices", "drafts", "models", "programs", "taken-in"}) {
        make_folder(folder_ / name);
      }
      trials_.make_folders();
      publish_records(folder_, folder_ / "format", {kFormat});
    } else if (*format != kFormat) {
      throw std::runtime_error(fmt::format(
          "the store {} is from a newer Shortlist (its version is {}, and this one reads up to {}) "
          "and is left as it is; upgrade Shortlist on this node",
          folder_.string(), *format, kFormat));
    }
    Draft::sweep(folder_);
    cache_ = open_sqlite_store(kernels::node_folder(folder_) / "cache.sqlite", program_cache_bytes);
  }

  ~SharedStore() override { trials_.flush(); }

  std::string add_group(const v1::Group& group) override { return trials_.add_group(group); }

  void add_trial(const std::string& group_id, const v1::Trial& trial) override {
    trials_.add_trial(group_id, trial);
  }

  uint64_t add_parts(const TimingsSource& source, const std::function<void()>& /*check*/) override {
    return trials_.add_parts(source);
  }
  void flush() noexcept override { trials_.flush(); }

  std::vector<GroupSummary> groups(const std::optional<std::string>& family) override {
    return trials_.groups(family);
  }

  v1::Timings timings(const std::string& group_id) override { return trials_.timings(group_id); }
  uint64_t trial_count() override { return trials_.trial_count(); }

  uint64_t prune_trials(int64_t before_unix_ms, const std::string& kernel) override {
    return trials_.prune_trials(before_unix_ms, kernel);
  }

  void drain_trials(const std::function<void(const v1::Timings&)>& take) override {
    trials_.drain_trials(take);
  }

  void put_choice(const std::string& key, const v1::Choice& made) override {
    const std::optional<v1::Choice> earlier = choice(key);
    const std::string& program_id = made.plan().program().id();
    cache_->put_choice(key, made);
    if (const std::optional<v1::Program> built = cache_->program(program_id)) {
      publish_records(folder_, file_of("programs", program_id), {encode(*built)});
    }
    publish_records(folder_, file_of("choices", key), {encode_choice(made), key});
    if (earlier && earlier->plan().program().id() != program_id) {
      drop_unless_chosen({earlier->plan().program().id()});
    }
    // A choice ends a tuning.
    trials_.flush();
  }

  std::optional<v1::Choice> choice(const std::string& key) override {
    return read_record<v1::Choice>(file_of("choices", key));
  }

  std::vector<v1::Choice> choices() override {
    const auto read_with_key = [](RecordReader& reader) {
      auto stored = reader.record<v1::Choice>();
      stored.set_id(reader.bytes());
      return stored;
    };
    std::vector<v1::Choice> found;
    for (const std::string& name : list(folder_ / "choices")) {
      if (auto stored = read_if_there(folder_ / "choices" / name, read_with_key)) {
        found.push_back(std::move(*stored));
      }
    }
    std::ranges::sort(found, {}, &v1::Choice::unix_ms);
    return found;
  }

  uint64_t choice_count() override { return list(folder_ / "choices").size(); }

  uint64_t forget_choices(std::span<const std::string> keys) override {
    uint64_t forgotten = 0;
    std::set<std::string> program_ids;
    for (const std::string& key : keys) {
      const std::optional<v1::Choice> stored = choice(key);
      if (!stored || !remove_file(file_of("choices", key))) continue;
      program_ids.insert(stored->plan().program().id());
      ++forgotten;
    }
    cache_->forget_choices(keys);
    drop_unless_chosen(program_ids);
    return forgotten;
  }

  void put_program(const v1::Program& program) override { cache_->put_program(program); }

  std::optional<v1::Program> program(const std::string& id) override {
    if (std::optional<v1::Program> cached = cache_->program(id)) return cached;
    try {
      return read_record<v1::Program>(file_of("programs", id));
    } catch (const StoreError& error) {
      if (error.cause != StoreError::Cause::kDamaged) throw;
      return std::nullopt;
    }
  }

  void put_device(const v1::Device& device) override {
    publish_records(folder_, file_of("devices", kernels::device_id(device)), {encode(device)});
  }

  std::optional<v1::Device> device(const std::string& id) override {
    return read_record<v1::Device>(file_of("devices", id));
  }

  // A model has a folder, because renaming one fails if another node has taken the version.
  uint32_t add_model(const v1::ModelInfo& info, const std::string& bytes) override {
    Draft draft(folder_);
    make_folder(draft.path());
    write_records(draft.path() / "model", {encode(info), bytes});
    const std::set<uint32_t> taken = model_versions();
    uint32_t version = taken.empty() ? 1 : *taken.rbegin() + 1;
    while (!draft.try_publish(model_file(version).parent_path())) ++version;
    return version;
  }

  std::vector<v1::ModelInfo> models() override {
    const uint32_t active = active_model();
    std::vector<v1::ModelInfo> found;
    for (const uint32_t version : model_versions()) {
      std::optional<v1::ModelInfo> info = read_record<v1::ModelInfo>(model_file(version));
      if (!info) continue;
      info->set_version(version);
      info->set_active(version == active);
      found.push_back(std::move(*info));
    }
    return found;
  }

  std::optional<std::string> model_bytes(uint32_t version) override {
    if (!model_versions().contains(version)) return std::nullopt;
    return read_if_there(model_file(version), [](RecordReader& reader) {
      reader.record<v1::ModelInfo>();
      return reader.bytes();
    });
  }

  uint32_t active_model() override {
    const std::vector<uint32_t> versions = activations();
    return versions.empty() ? 0 : versions.back();
  }

  std::vector<uint32_t> activations() override {
    std::istringstream text(read_text(folder_ / "activations").value_or(""));
    return {std::istream_iterator<uint32_t>(text), std::istream_iterator<uint32_t>()};
  }

  void set_activations(std::span<const uint32_t> versions) override {
    const uint32_t version = versions.empty() ? 0 : versions.back();
    if (version != 0 && !model_versions().contains(version)) {
      throw kernels::BadInput(fmt::format("the store has no model of version {}", version));
    }
    publish_records(folder_, folder_ / "activations",
                    {fmt::format("{}", fmt::join(versions, " "))});
  }

  std::shared_ptr<void> try_claim(const std::string& job) override {
    return shared::try_claim(folder_, job);
  }

  std::string name() override { return folder_; }
  std::string trouble() override { return ""; }

  void check() override {
    trials_.check();
    choices();
    for (const v1::ModelInfo& model : models()) model_bytes(model.version());
    for (const std::string& name : list(folder_ / "devices")) {
      read_record<v1::Device>(folder_ / "devices" / name);
    }
    cache_->check();
  }

  void back_up(const fs::path& file) override { copy_store(*this, *open_sqlite_store(file)); }

 private:
  // A key may come from a request, so it is no part of the name.
  fs::path file_of(const char* kind, const std::string& key) const {
    return folder_ / kind / kernels::hash_parts({key});
  }

  fs::path model_file(uint32_t version) const {
    return folder_ / "models" / std::to_string(version) / "model";
  }

  std::set<uint32_t> model_versions() const {
    std::set<uint32_t> versions;
    for (const std::string& name : list(folder_ / "models")) {
      uint32_t version = 0;
      if (std::istringstream(name) >> version) versions.insert(version);
    }
    return versions;
  }

  void drop_unless_chosen(std::set<std::string> program_ids) {
    if (program_ids.empty()) return;
    for (const v1::Choice& stored : choices()) program_ids.erase(stored.plan().program().id());
    for (const std::string& id : program_ids) remove_file(file_of("programs", id));
  }

  const fs::path folder_;
  Trials trials_;
  // Every program that this node has built, of which the folder gets those that choices name.
  std::unique_ptr<Store> cache_;
};

}  // namespace

std::unique_ptr<Store> open_store(const fs::path& folder, uint64_t program_cache_bytes) {
  return std::make_unique<SharedStore>(folder, program_cache_bytes);
}

}  // namespace shortlist::datasets::shared
