// One node's view of the shared database. Every trial and choice goes first into a local outbox,
// and leaves it only once the database has it. The database ignores a trial that it has, so sending
// one twice is harmless. Trials go in batches: each second, and before this node reads any.

#include <atomic>
#include <condition_variable>
#include <thread>

#include "datasets/postgres/pool.h"
#include "datasets/postgres/tables.h"
#include "datasets/store/file_store.h"
#include "kernels/base/identity.h"
#include "kernels/base/node_folder.h"
#include "kernels/base/posix.h"

namespace shortlist::datasets {
namespace {

namespace fs = std::filesystem;

// Between batches, and between tries to reach the database.
constexpr std::chrono::seconds kSendInterval{1};

// The result of `shared` or, while the database is out of reach, of `alone`.
template <typename Shared, typename Alone>
auto either(const Shared& shared, const Alone& alone) -> decltype(shared()) {
  try {
    return shared();
  } catch (const StoreError& error) {
    if (error.cause != StoreError::Cause::kUnreachable) throw;
    return alone();
  }
}

class PostgresStore final : public Store {
 public:
  PostgresStore(const std::string& url, const fs::path& folder, uint64_t program_cache_bytes)
      : name_(postgres::describe(url)),
        folder_(folder / ("database-" + kernels::hash_parts({name_}).substr(0, 12))),
        database_(url) {
    try {
      database_.probe();
    } catch (const StoreError& error) {
      // A database that has never answered is more likely a mistake than a fault.
      if (!exists(folder_) || error.cause == StoreError::Cause::kFailed) throw;
      database_.set_fault(error.what());
    }
    create_directories(folder_);
    lock_file_ = kernels::node_folder(folder_) / "outbox.lock";
    outbox_ = open_file_store(folder_ / "outbox.sqlite");
    local_ = open_file_store(folder_ / "cache.sqlite", program_cache_bytes);
    send();
    sender_ = std::jthread([this](const std::stop_token& stop) { keep_sending(stop); });
  }

  ~PostgresStore() override {
    sender_ = {};
    catch_up();
  }

  std::string add_group(const v1::Group& group) override { return outbox_->add_group(group); }

  void add_trial(const std::string& group_id, const v1::Trial& trial) override {
    const kernels::Descriptor lock = lock_outbox();
    outbox_->add_trial(group_id, trial);
    has_unsent_ = true;
  }

  uint64_t add_parts(const TimingsSource& source, const std::function<void()>& /*check*/) override {
    flush();
    return database_.run(postgres::add_parts, source);
  }

  void flush() noexcept override {
    if (has_unsent_) send();
  }

  std::vector<GroupSummary> groups(const std::optional<std::string>& family) override {
    flush();
    return database_.run(postgres::groups, family);
  }

  v1::Timings timings(const std::string& group_id) override {
    flush();
    return database_.run(postgres::timings, group_id);
  }

  uint64_t trial_count() override {
    flush();
    return either([&] { return database_.run(postgres::trial_count); },
                  [&] { return outbox_->trial_count(); });
  }

  uint64_t prune_trials(int64_t before_unix_ms, const std::string& kernel) override {
    uint64_t pruned = 0;
    for (const GroupSummary& group : groups(std::nullopt)) {
      if (!kernel.empty() && group.kernel != kernel) continue;
      pruned += database_.run(postgres::prune_trials, group, before_unix_ms);
    }
    return pruned;
  }

  void put_choice(const std::string& key, const v1::Choice& choice) override {
    local_->put_choice(key, choice);
    {
      const kernels::Descriptor lock = lock_outbox();
      outbox_->put_choice(key, choice);
    }
    send();
  }

  std::optional<v1::Choice> choice(const std::string& key) override {
    if (std::optional<v1::Choice> unsent = outbox_->choice(key)) return unsent;
    std::optional<v1::Choice> kept = local_->choice(key);
    const std::optional<v1::Choice> found =
        either([&] { return database_.run(postgres::choice, key); }, [&] { return kept; });
    if (kept && !found) local_->forget_choices({&key, 1});
    if (found && (!kept || kept->unix_ms() != found->unix_ms())) local_->put_choice(key, *found);
    return found;
  }

  std::vector<v1::Choice> choices() override { return database_.run(postgres::choices); }

  uint64_t choice_count() override {
    return either([&] { return database_.run(postgres::choice_count); },
                  [&] { return local_->choice_count(); });
  }

  uint64_t forget_choices(std::span<const std::string> keys) override {
    const uint64_t forgotten = database_.run(postgres::forget_choices, keys);
    outbox_->forget_choices(keys);
    local_->forget_choices(keys);
    return forgotten;
  }

  void put_program(const v1::Program& program) override { local_->put_program(program); }
  std::optional<v1::Program> program(const std::string& id) override { return local_->program(id); }
  void put_device(const v1::Device& device) override { local_->put_device(device); }
  std::optional<v1::Device> device(const std::string& id) override { return local_->device(id); }

  uint32_t add_model(const v1::ModelInfo& info, const std::string& bytes) override {
    return database_.run(postgres::add_model, info, bytes);
  }

  std::vector<v1::ModelInfo> models() override { return database_.run(postgres::models); }

  std::optional<std::string> model_bytes(uint32_t version) override {
    return database_.run(postgres::model_bytes, version);
  }

  std::vector<uint32_t> activations() override { return database_.run(postgres::activations); }

  void set_activations(std::span<const uint32_t> versions) override {
    database_.run(postgres::set_activations, versions);
  }

  uint32_t active_model() override {
    return either([&] { return active_model_ = database_.run(postgres::active_model); },
                  [&] { return active_model_.load(); });
  }

  std::shared_ptr<void> try_claim(const std::string& job) override {
    const auto claim = [&]() -> std::shared_ptr<void> {
      std::shared_ptr<postgres::Connection> holder = database_.connect();
      return postgres::try_claim(*holder, job) ? holder : nullptr;
    };
    return either(claim, [] { return std::make_shared<bool>(); });
  }

  std::string name() override { return name_; }

  std::string trouble() override {
    std::string fault = database_.fault();
    if (fault.empty()) return fault;
    return fault + ". This node goes on alone, and sends its results once the database is back";
  }

  void check() override {
    outbox_->check();
    local_->check();
    database_.probe();
  }

  void back_up(const fs::path& file) override { copy_store(*this, *open_sqlite_store(file)); }

 private:
  // Other processes of this node may share the folder.
  kernels::Descriptor lock_outbox() const { return kernels::lock(lock_file_); }

  // Whatever the database says, what it has not taken stays in the outbox.
  void send() noexcept {
    try {
      if (!database_.fault().empty()) return;
      const kernels::Descriptor lock = lock_outbox();
      outbox_->drain_trials([&](const v1::Timings& unsent) {
        database_.run(postgres::add_parts, [&](const auto& take) { take(unsent); });
      });
      for (const v1::Choice& unsent : outbox_->choices()) {
        database_.run(postgres::put_choice, unsent.id(), unsent);
        outbox_->forget_choices({&unsent.id(), 1});
      }
      has_unsent_ = false;
    } catch (const std::exception& error) {
      database_.set_fault(error.what());
    }
  }

  void catch_up() noexcept {
    if (database_.fault().empty()) return flush();
    try {
      database_.probe();
      send();
    } catch (const std::exception& error) {
      database_.set_fault(error.what());
    }
  }

  void keep_sending(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stopped;
    while (!stopped.wait_for(lock, stop, kSendInterval, [&] { return stop.stop_requested(); })) {
      catch_up();
    }
  }

  const std::string name_;
  const fs::path folder_;
  fs::path lock_file_;
  postgres::Pool database_;
  std::unique_ptr<Store> outbox_;
  // Programs, probes, and the choices that this node has made or been given.
  std::unique_ptr<Store> local_;
  std::atomic<uint32_t> active_model_ = 0;
  std::atomic<bool> has_unsent_ = false;
  std::jthread sender_;
};

}  // namespace

std::unique_ptr<Store> open_postgres_store(const std::string& url, const fs::path& folder,
                                           uint64_t program_cache_bytes) {
  return std::make_unique<PostgresStore>(url, folder, program_cache_bytes);
}

}  // namespace shortlist::datasets
