#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "datasets/store/activations.h"
#include "datasets/store/records.h"
#include "datasets/store/sqlite/database.h"
#include "datasets/store/sqlite/trial_inserter.h"
#include "datasets/store/store.h"
#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"

namespace shortlist::datasets {
namespace {

using google::protobuf::MessageLite;
using kernels::BadInput;
using sqlite::Blob;
using sqlite::Connection;
using sqlite::Rows;

void decode(const Connection& connection, std::string_view bytes, MessageLite& record) {
  if (!record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw sqlite::Damaged(connection.file(),
                          "a " + std::string(record.GetTypeName()) + " is unreadable");
  }
}

// 0 for an unknown id.
int64_t group_number(Connection& connection, const std::string& id) {
  return connection.integer("SELECT number FROM trial_groups WHERE id = ?", id);
}

std::string insert_group(Connection& connection, const v1::Group& group) {
  const std::string spec_id = kernels::spec_id(group.spec());
  std::string id = kernels::group_id(spec_id, kernels::from_proto(group.problem()),
                                     kernels::device_id(group.device()), group.cache());
  if (group_number(connection, id) != 0) return id;
  connection.change("INSERT INTO specs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", spec_id,
                    group.spec().name(), kernels::family_id(group.spec()),
                    Blob{encode(group.spec())});
  connection.change("INSERT INTO trial_groups (id, spec_id, record) VALUES (?, ?, ?)", id, spec_id,
                    Blob{encode_group(group)});
  return id;
}

void mark_used(Connection& connection, const std::string& program_id) {
  connection.change(
      "UPDATE programs SET last_use = (SELECT max(last_use) + 1 FROM programs) WHERE id = ?",
      program_id);
}

void evict_programs(Connection& connection, uint64_t limit_bytes) {
  while (
      std::cmp_greater(connection.integer("SELECT sum(size_bytes) FROM programs"), limit_bytes)) {
    const int64_t dropped = connection.change(
        "DELETE FROM programs WHERE id = (SELECT id FROM programs "
        "WHERE id NOT IN (SELECT program_id FROM choices) ORDER BY last_use LIMIT 1)");
    if (dropped == 0) return;
  }
}

// Sorting here moves pointers, where SQLite would move whole records through a temporary file.
void read_trials(Connection& connection, int64_t group, v1::Timings& found) {
  std::vector<std::pair<int64_t, v1::Trial*>> by_position;
  Rows rows = connection.query(
      "SELECT record, coalesce(position, number) FROM trials WHERE group_number = ? "
      "ORDER BY number",
      group);
  while (rows.next()) {
    by_position.emplace_back(rows.integer(1), found.add_trials());
    decode(connection, rows.bytes(0), *by_position.back().second);
  }
  std::ranges::sort(by_position);
  auto place = found.mutable_trials()->pointer_begin();
  for (const auto& entry : by_position) *place++ = entry.second;
}

std::vector<v1::ModelInfo> read_models(Connection& connection) {
  std::vector<v1::ModelInfo> found;
  Rows rows = connection.query(
      "SELECT record, m.version, m.version IS a.version FROM models m, active_model a "
      "ORDER BY m.version");
  while (rows.next()) {
    v1::ModelInfo& info = found.emplace_back();
    decode(connection, rows.bytes(0), info);
    info.set_version(rows.integer(1));
    info.set_active(rows.integer(2) != 0);
  }
  return found;
}

class SqliteStore final : public Store {
 public:
  SqliteStore(const std::filesystem::path& file, uint64_t program_cache_bytes)
      : database_(file), program_cache_bytes_(program_cache_bytes) {}

  std::string add_group(const v1::Group& group) override {
    std::string id = kernels::group_id(group);
    if (read_integer("SELECT count(*) FROM trial_groups WHERE id = ?", id) == 0) {
      database_.write([&](Connection& connection) { insert_group(connection, group); });
    }
    return id;
  }

  void add_trial(const std::string& group_id, const v1::Trial& trial) override {
    database_.write([&](Connection& connection) {
      const int64_t group = group_number(connection, group_id);
      if (group == 0) throw std::runtime_error("the store has no group " + group_id);
      TrialInserter inserter(connection, group);
      inserter.add(trial);
      inserter.finish([] {});
    });
  }

  uint64_t add_parts(const TimingsSource& source, const std::function<void()>& check) override {
    uint64_t added = 0;
    database_.write([&](Connection& connection) {
      const sqlite::LargeCache cache(connection);
      std::optional<TrialInserter> inserter;
      source([&](const v1::Timings& part) {
        if (part.has_group() || !inserter) {
          if (inserter) added += inserter->finish(check);
          inserter.emplace(connection,
                           group_number(connection, insert_group(connection, part.group())));
        }
        for (const v1::Trial& trial : part.trials()) inserter->add(trial);
      });
      if (inserter) added += inserter->finish(check);
    });
    return added;
  }

  std::vector<GroupSummary> groups(const std::optional<std::string>& family) override {
    std::vector<GroupSummary> found;
    database_.read([&](Connection& connection) {
      Rows rows = family ? connection.query(
                               "SELECT g.id, kernel, family, trials, changed_unix_ms "
                               "FROM trial_groups g JOIN specs s ON s.id = spec_id "
                               "WHERE trials > 0 AND family = ? ORDER BY number",
                               *family)
                         : connection.query(
                               "SELECT g.id, kernel, family, trials, changed_unix_ms "
                               "FROM trial_groups g JOIN specs s ON s.id = spec_id "
                               "WHERE trials > 0 ORDER BY number");
      while (rows.next()) {
        found.push_back({.id = std::string(rows.bytes(0)),
                         .kernel = std::string(rows.bytes(1)),
                         .family = std::string(rows.bytes(2)),
                         .trials = static_cast<uint64_t>(rows.integer(3)),
                         .changed_unix_ms = rows.integer(4)});
      }
    });
    return found;
  }

  v1::Timings timings(const std::string& group_id) override {
    v1::Timings found;
    database_.read([&](Connection& connection) {
      Rows group = connection.query(
          "SELECT number, g.record, s.record FROM trial_groups g JOIN specs s ON s.id = spec_id "
          "WHERE g.id = ?",
          group_id);
      if (!group.next()) return;
      decode(connection, group.bytes(1), *found.mutable_group());
      decode(connection, group.bytes(2), *found.mutable_group()->mutable_spec());
      read_trials(connection, group.integer(0), found);
    });
    return found;
  }

  uint64_t trial_count() override { return read_integer("SELECT sum(trials) FROM trial_groups"); }

  uint64_t prune_trials(int64_t before_unix_ms, const std::string& kernel) override {
    uint64_t pruned = 0;
    for (const GroupSummary& group : groups(std::nullopt)) {
      if (!kernel.empty() && group.kernel != kernel) continue;
      // A group at a time, so that no tuning waits long for the lock.
      database_.write([&](Connection& connection) {
        const int64_t number = group_number(connection, group.id);
        const int64_t gone = connection.change(
            "DELETE FROM trials WHERE group_number = ? AND coalesce(nullif(unix_ms, 0), ?) < ?",
            number, group.changed_unix_ms, before_unix_ms);
        connection.change("UPDATE trial_groups SET trials = trials - ? WHERE number = ?", gone,
                          number);
        pruned += gone;
      });
    }
    return pruned;
  }

  void put_choice(const std::string& key, const v1::Choice& choice) override {
    database_.write([&](Connection& connection) {
      connection.change("REPLACE INTO choices VALUES (?, ?, ?)", key, choice.plan().program().id(),
                        Blob{encode_choice(choice)});
      save_uses(connection);
    });
  }

  std::optional<v1::Choice> choice(const std::string& key) override {
    return read_record<v1::Choice>("SELECT record FROM choices WHERE key = ?", key);
  }

  std::vector<v1::Choice> choices() override {
    std::vector<v1::Choice> found;
    database_.read([&](Connection& connection) {
      Rows rows = connection.query("SELECT record, key FROM choices ORDER BY rowid");
      while (rows.next()) {
        decode(connection, rows.bytes(0), found.emplace_back());
        found.back().set_id(std::string(rows.bytes(1)));
      }
    });
    return found;
  }

  uint64_t choice_count() override { return read_integer("SELECT count(*) FROM choices"); }

  uint64_t forget_choices(std::span<const std::string> keys) override {
    uint64_t forgotten = 0;
    database_.write([&](Connection& connection) {
      for (const std::string& key : keys) {
        forgotten += connection.change("DELETE FROM choices WHERE key = ?", key);
      }
    });
    return forgotten;
  }

  void put_program(const v1::Program& program) override {
    v1::Program slim = program;
    slim.clear_source();
    const std::string record = encode(slim);
    const std::string checksum = kernels::hash_parts({record});
    database_.write([&](Connection& connection) {
      save_uses(connection);
      connection.change(
          "REPLACE INTO programs "
          "VALUES (?, (SELECT coalesce(max(last_use), 0) + 1 FROM programs), ?, ?, ?)",
          program.id(), std::ssize(record), checksum, Blob{record});
      evict_programs(connection, program_cache_bytes_);
    });
  }

  std::optional<v1::Program> program(const std::string& id) override {
    std::optional<v1::Program> found;
    database_.read([&](Connection& connection) {
      Rows rows = connection.query("SELECT checksum, record FROM programs WHERE id = ?", id);
      if (rows.next() && rows.bytes(0) == kernels::hash_parts({rows.bytes(1)})) {
        decode(connection, rows.bytes(1), found.emplace());
      }
    });
    if (found) {
      const std::lock_guard lock(uses_mutex_);
      std::erase(unsaved_uses_, id);
      unsaved_uses_.push_back(id);
    }
    return found;
  }

  void put_device(const v1::Device& device) override {
    database_.write([&](Connection& connection) {
      connection.change("REPLACE INTO devices VALUES (?, ?)", kernels::device_id(device),
                        Blob{encode(device)});
    });
  }

  std::optional<v1::Device> device(const std::string& id) override {
    return read_record<v1::Device>("SELECT record FROM devices WHERE id = ?", id);
  }

  uint32_t add_model(const v1::ModelInfo& info, const std::string& bytes) override {
    uint32_t version = 0;
    database_.write([&](Connection& connection) {
      version =
          connection.integer("INSERT INTO models (record, bytes) VALUES (?, ?) RETURNING version",
                             Blob{encode(info)}, Blob{bytes});
    });
    return version;
  }

  std::vector<v1::ModelInfo> models() override {
    std::vector<v1::ModelInfo> found;
    database_.read([&](Connection& connection) { found = read_models(connection); });
    return found;
  }

  std::optional<std::string> model_bytes(uint32_t version) override {
    std::optional<std::string> found;
    database_.read([&](Connection& connection) {
      Rows rows = connection.query("SELECT bytes FROM models WHERE version = ?", version);
      if (rows.next()) found = rows.bytes(0);
    });
    return found;
  }

  std::vector<uint32_t> activations() override {
    std::vector<uint32_t> found;
    database_.read([&](Connection& connection) {
      connection.change("BEGIN");
      Rows rows = connection.query("SELECT version FROM activations ORDER BY position");
      while (rows.next()) found.push_back(rows.integer(0));
      found = complete_activations(found, read_models(connection));
      connection.change("COMMIT");
    });
    return found;
  }

  void set_activations(std::span<const uint32_t> versions) override {
    const uint32_t version = versions.empty() ? 0 : versions.back();
    database_.write([&](Connection& connection) {
      if (version != 0 &&
          connection.integer("SELECT 1 FROM models WHERE version = ?", version) == 0) {
        throw BadInput(fmt::format("the store has no model of version {}", version));
      }
      connection.change("UPDATE active_model SET version = nullif(?, 0)", version);
      connection.change("DELETE FROM activations");
      for (const uint32_t each : versions) {
        connection.change("INSERT INTO activations (version) VALUES (?)", each);
      }
    });
  }

  uint32_t active_model() override { return read_integer("SELECT version FROM active_model"); }

  // A file belongs to one node, whose daemons take turns by the devices' locks.
  std::shared_ptr<void> try_claim(const std::string& /*job*/) override {
    return std::make_shared<bool>();
  }

  std::string name() override { return database_.file(); }
  std::string trouble() override { return ""; }

  void check() override {
    // A connection of the pool would answer from the pages that it has cached.
    database_.read([](Connection& pooled) {
      Connection connection(pooled.file());
      Rows rows = connection.query("PRAGMA integrity_check(1)");
      if (rows.next() && rows.bytes(0) != "ok") throw sqlite::Damaged(pooled.file(), rows.bytes(0));
    });
  }

  void back_up(const std::filesystem::path& file) override {
    database_.read([&](Connection& connection) {
      connection.change("VACUUM INTO ?", absolute(file).string());
    });
  }

 private:
  template <typename... Values>
  int64_t read_integer(const char* sql, const Values&... values) {
    int64_t found = 0;
    database_.read([&](Connection& connection) { found = connection.integer(sql, values...); });
    return found;
  }

  template <typename Record>
  std::optional<Record> read_record(const char* sql, const std::string& key) {
    std::optional<Record> found;
    database_.read([&](Connection& connection) {
      Rows rows = connection.query(sql, key);
      if (rows.next()) decode(connection, rows.bytes(0), found.emplace());
    });
    return found;
  }

  void save_uses(Connection& connection) {
    std::unique_lock lock(uses_mutex_);
    const std::vector<std::string> uses = std::exchange(unsaved_uses_, {});
    lock.unlock();
    for (const std::string& id : uses) mark_used(connection, id);
  }

  Database database_;
  const uint64_t program_cache_bytes_;
  // Programs that were read, the latest last. They are saved with a later write, so that a read
  // never needs the write lock.
  std::mutex uses_mutex_;
  std::vector<std::string> unsaved_uses_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const std::filesystem::path& file,
                                         uint64_t program_cache_bytes) {
  return std::make_unique<SqliteStore>(file, program_cache_bytes);
}

}  // namespace shortlist::datasets
