#include "datasets/postgres/tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "datasets/store/activations.h"
#include "datasets/store/records.h"
#include "kernels/base/identity.h"
#include "kernels/base/records.h"

namespace shortlist::datasets::postgres {
namespace {

constexpr int kTrialsPerStatement = 1000;

// Entry N takes the tables from version N to N + 1. Append to the list; never edit a released
// entry. docs/store.md describes the tables.
constexpr std::array kMigrations{R"sql(
  CREATE TABLE shortlist.format (version bigint NOT NULL);
  INSERT INTO shortlist.format VALUES (0);

  CREATE TABLE shortlist.specs (
    id text PRIMARY KEY,
    kernel text NOT NULL,
    family text NOT NULL,
    record bytea NOT NULL
  );
  CREATE INDEX ON shortlist.specs (family);

  CREATE TABLE shortlist.trial_groups (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id text NOT NULL UNIQUE,
    spec_id text NOT NULL REFERENCES shortlist.specs,
    trials bigint NOT NULL DEFAULT 0,
    changed_unix_ms bigint NOT NULL DEFAULT 0,
    record bytea NOT NULL
  );
  CREATE INDEX ON shortlist.trial_groups (spec_id);

  CREATE TABLE shortlist.trials (
    number bigint GENERATED ALWAYS AS IDENTITY,
    group_number bigint NOT NULL REFERENCES shortlist.trial_groups,
    id bytea NOT NULL,
    unix_ms bigint NOT NULL,
    record bytea NOT NULL,
    PRIMARY KEY (group_number, id)
  );

  CREATE TABLE shortlist.choices (
    key text PRIMARY KEY,
    unix_ms bigint NOT NULL,
    record bytea NOT NULL
  );

  CREATE TABLE shortlist.models (
    version bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    record bytea NOT NULL,
    bytes bytea NOT NULL
  );
  CREATE TABLE shortlist.active_model (version bigint REFERENCES shortlist.models);
  INSERT INTO shortlist.active_model VALUES (NULL);
)sql"};

size_t supported_version(Connection& connection) {
  if (connection.integer("SELECT count(*) FROM pg_tables "
                         "WHERE schemaname = 'shortlist' AND tablename = 'format'") == 0) {
    return 0;
  }
  const size_t version = connection.integer("SELECT version FROM shortlist.format");
  if (version <= kMigrations.size()) return version;
  throw std::runtime_error(fmt::format(
      "the database is from a newer Shortlist (its version is {}, and this one reads up to {}) and "
      "is left as it is; upgrade Shortlist on this node",
      version, kMigrations.size()));
}

template <typename Record>
Record decode(std::string_view bytes) {
  Record record;
  if (record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return record;
  throw StoreError(
      StoreError::Cause::kDamaged,
      "the database is damaged: a " + std::string(record.GetTypeName()) + " is unreadable");
}

// The group's number. Its writers take turns from here to the end of the transaction.
int64_t lock_group(Connection& connection, const std::string& id) {
  return connection.integer(
      "SELECT number FROM shortlist.trial_groups WHERE id = $1 FOR NO KEY UPDATE", id);
}

int64_t add_and_lock_group(Connection& connection, const v1::Group& group) {
  const std::string id = kernels::group_id(group);
  if (const int64_t number = lock_group(connection, id); number != 0) return number;
  const std::string spec_id = kernels::spec_id(group.spec());
  connection.query("INSERT INTO shortlist.specs VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                   spec_id, group.spec().name(), kernels::family_id(group.spec()),
                   bytes_text(encode(group.spec())));
  connection.query(
      "INSERT INTO shortlist.trial_groups (id, spec_id, record) VALUES ($1, $2, $3) "
      "ON CONFLICT DO NOTHING",
      id, spec_id, bytes_text(encode_group(group)));
  return lock_group(connection, id);
}

// Returns how many were new.
int64_t insert_trials(Connection& connection, int64_t group, const v1::Timings& part, int first) {
  std::vector<std::string> ids;
  std::vector<int64_t> stamps;
  std::vector<std::string> records;
  for (int i = first; i < std::min(first + kTrialsPerStatement, part.trials_size()); ++i) {
    const v1::Trial& trial = part.trials(i);
    ids.push_back(trial.id());
    stamps.push_back(trial.unix_ms());
    records.push_back(encode_trial(trial));
    if (!trial.disturbed()) continue;
    connection.query("UPDATE shortlist.trials SET record = $1 WHERE group_number = $2 AND id = $3",
                     bytes_text(records.back()), group, bytes_text(trial.id()));
  }
  return connection
      .query(
          "INSERT INTO shortlist.trials (group_number, id, unix_ms, record) "
          "SELECT $1, * FROM unnest($2::bytea[], $3::bigint[], $4::bytea[]) ON CONFLICT DO NOTHING",
          group, array_text(ids), fmt::format("{{{}}}", fmt::join(stamps, ",")),
          array_text(records))
      .changes();
}

// An administrator may have made it, for a user who may make none. Even IF NOT EXISTS would then be
// refused.
void prepare_schema(Connection& connection) {
  const bool exists =
      connection.integer("SELECT count(*) FROM pg_namespace WHERE nspname = 'shortlist'") != 0;
  const bool may_create =
      connection.integer(
          exists ? "SELECT (has_schema_privilege('shortlist', 'CREATE') AND "
                   "has_schema_privilege('shortlist', 'USAGE'))::int::bigint"
                 : "SELECT has_database_privilege(current_database(), 'CREATE')::int::bigint") != 0;
  if (!may_create) {
    const std::string user(connection.query("SELECT quote_ident(current_user)").bytes(0, 0));
    throw StoreError(StoreError::Cause::kFailed,
                     fmt::format("the user {0} may not make Shortlist's tables. Ask the database's "
                                 "administrator to run: {1} {0}",
                                 user,
                                 exists ? "GRANT USAGE, CREATE ON SCHEMA shortlist TO"
                                        : "CREATE SCHEMA shortlist AUTHORIZATION"));
  }
  if (!exists) connection.run_script("CREATE SCHEMA shortlist");
}

// The table `activations` is an addition to version 1 and no migration, so that nodes that have not
// been upgraded, and users who may make no table, go on using the database without it.
bool may_use_activations(Connection& connection) {
  return connection.integer(
             "SELECT count(*) FROM unnest('{SELECT,INSERT,DELETE}'::text[]) AS wanted "
             "WHERE has_table_privilege(to_regclass('shortlist.activations'), wanted)") == 3;
}

void add_activations_if_allowed(Connection& connection) {
  if (connection.integer("SELECT (to_regclass('shortlist.activations') IS NULL AND "
                         "has_schema_privilege('shortlist', 'CREATE'))::int::bigint") != 0) {
    connection.run_script(
        "CREATE TABLE IF NOT EXISTS shortlist.activations "
        "(position bigint PRIMARY KEY, version bigint NOT NULL)");
  }
}

}  // namespace

void prepare_tables(Connection& connection) {
  if (supported_version(connection) == kMigrations.size()) return;
  connection.run_script("BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('shortlist', 0))");
  for (size_t step = supported_version(connection); step < kMigrations.size(); ++step) {
    if (step == 0) prepare_schema(connection);
    connection.run_script(kMigrations.at(step));
  }
  connection.query("UPDATE shortlist.format SET version = $1", std::ssize(kMigrations));
  connection.run_script("COMMIT");
}

uint64_t add_parts(Connection& connection, const TimingsSource& source) {
  uint64_t total = 0;
  connection.run_script("BEGIN");
  int64_t group = 0;
  source([&](const v1::Timings& part) {
    if (part.has_group() || group == 0) group = add_and_lock_group(connection, part.group());
    int64_t added = 0;
    for (int first = 0; first < part.trials_size(); first += kTrialsPerStatement) {
      added += insert_trials(connection, group, part, first);
    }
    if (added == 0) return;
    connection.query(
        "UPDATE shortlist.trial_groups SET trials = trials + $1, changed_unix_ms = $2 "
        "WHERE number = $3",
        added, kernels::unix_ms_now(), group);
    total += added;
  });
  connection.run_script("COMMIT");
  return total;
}

std::vector<GroupSummary> groups(Connection& connection, const std::optional<std::string>& family) {
  const Rows rows = connection.query(
      "SELECT g.id, kernel, family, trials, changed_unix_ms "
      "FROM shortlist.trial_groups g JOIN shortlist.specs s ON s.id = spec_id "
      "WHERE trials > 0 AND ($1 = '*' OR family = $1) ORDER BY number",
      family.value_or("*"));
  std::vector<GroupSummary> found(rows.size());
  for (int i = 0; i < rows.size(); ++i) {
    found[i] = {.id = std::string(rows.bytes(i, 0)),
                .kernel = std::string(rows.bytes(i, 1)),
                .family = std::string(rows.bytes(i, 2)),
                .trials = static_cast<uint64_t>(rows.integer(i, 3)),
                .changed_unix_ms = rows.integer(i, 4)};
  }
  return found;
}

v1::Timings timings(Connection& connection, const std::string& group_id) {
  v1::Timings found;
  const Rows group = connection.query(
      "SELECT number, g.record, s.record "
      "FROM shortlist.trial_groups g JOIN shortlist.specs s ON s.id = spec_id WHERE g.id = $1",
      group_id);
  if (group.size() == 0) return found;
  *found.mutable_group() = decode<v1::Group>(group.bytes(0, 1));
  *found.mutable_group()->mutable_spec() = decode<v1::Spec>(group.bytes(0, 2));
  const Rows trials = connection.query(
      "SELECT record FROM shortlist.trials WHERE group_number = $1 ORDER BY number",
      group.integer(0, 0));
  for (int i = 0; i < trials.size(); ++i) {
    *found.add_trials() = decode<v1::Trial>(trials.bytes(i, 0));
  }
  return found;
}

uint64_t trial_count(Connection& connection) {
  return connection.integer("SELECT coalesce(sum(trials), 0)::bigint FROM shortlist.trial_groups");
}

uint64_t prune_trials(Connection& connection, const GroupSummary& group, int64_t before_unix_ms) {
  connection.run_script("BEGIN");
  const int64_t number = lock_group(connection, group.id);
  const Rows gone = connection.query(
      "DELETE FROM shortlist.trials "
      "WHERE group_number = $1 AND coalesce(nullif(unix_ms, 0), $2) < $3",
      number, group.changed_unix_ms, before_unix_ms);
  connection.query("UPDATE shortlist.trial_groups SET trials = trials - $1 WHERE number = $2",
                   gone.changes(), number);
  connection.run_script("COMMIT");
  return gone.changes();
}

void put_choice(Connection& connection, const std::string& key, const v1::Choice& choice) {
  connection.query(
      "INSERT INTO shortlist.choices AS old VALUES ($1, $2, $3) "
      "ON CONFLICT (key) DO UPDATE SET unix_ms = $2, record = $3 WHERE old.unix_ms <= $2",
      key, choice.unix_ms(), bytes_text(encode_choice(choice)));
}

std::optional<v1::Choice> choice(Connection& connection, const std::string& key) {
  const Rows rows = connection.query("SELECT record FROM shortlist.choices WHERE key = $1", key);
  if (rows.size() == 0) return std::nullopt;
  return decode<v1::Choice>(rows.bytes(0, 0));
}

std::vector<v1::Choice> choices(Connection& connection) {
  const Rows rows = connection.query("SELECT record, key FROM shortlist.choices ORDER BY unix_ms");
  std::vector<v1::Choice> found(rows.size());
  for (int i = 0; i < rows.size(); ++i) {
    found[i] = decode<v1::Choice>(rows.bytes(i, 0));
    found[i].set_id(std::string(rows.bytes(i, 1)));
  }
  return found;
}

uint64_t choice_count(Connection& connection) {
  return connection.integer("SELECT count(*) FROM shortlist.choices");
}

uint64_t forget_choices(Connection& connection, std::span<const std::string> keys) {
  return connection
      .query("DELETE FROM shortlist.choices WHERE convert_to(key, 'UTF8') = ANY($1::bytea[])",
             array_text({keys.begin(), keys.end()}))
      .changes();
}

uint32_t add_model(Connection& connection, const v1::ModelInfo& info, const std::string& bytes) {
  return connection.integer(
      "INSERT INTO shortlist.models (record, bytes) VALUES ($1, $2) RETURNING version",
      bytes_text(encode(info)), bytes_text(bytes));
}

std::vector<v1::ModelInfo> models(Connection& connection) {
  const Rows rows = connection.query(
      "SELECT record, m.version, coalesce(a.version, 0) "
      "FROM shortlist.models m, shortlist.active_model a ORDER BY m.version");
  std::vector<v1::ModelInfo> found(rows.size());
  for (int i = 0; i < rows.size(); ++i) {
    found[i] = decode<v1::ModelInfo>(rows.bytes(i, 0));
    found[i].set_version(rows.integer(i, 1));
    found[i].set_active(rows.integer(i, 1) == rows.integer(i, 2));
  }
  return found;
}

std::optional<std::string> model_bytes(Connection& connection, uint32_t version) {
  const Rows rows =
      connection.query("SELECT bytes FROM shortlist.models WHERE version = $1", int64_t{version});
  if (rows.size() == 0) return std::nullopt;
  return std::string(rows.bytes(0, 0));
}

std::vector<uint32_t> activations(Connection& connection) {
  connection.run_script("BEGIN ISOLATION LEVEL REPEATABLE READ");
  std::vector<uint32_t> found;
  if (may_use_activations(connection)) {
    const Rows rows =
        connection.query("SELECT version FROM shortlist.activations ORDER BY position");
    for (int i = 0; i < rows.size(); ++i) found.push_back(rows.integer(i, 0));
  }
  found = complete_activations(found, models(connection));
  connection.run_script("COMMIT");
  return found;
}

void set_activations(Connection& connection, std::span<const uint32_t> versions) {
  const int64_t version = versions.empty() ? 0 : versions.back();
  connection.run_script("BEGIN");
  // Writers take turns from here on.
  const Rows rows = connection.query(
      "UPDATE shortlist.active_model SET version = nullif($1::bigint, 0) "
      "WHERE $1 = 0 OR EXISTS (SELECT FROM shortlist.models WHERE version = $1)",
      version);
  if (rows.changes() == 0) {
    throw kernels::BadInput(fmt::format("the store has no model of version {}", version));
  }
  add_activations_if_allowed(connection);
  if (may_use_activations(connection)) {
    connection.query("DELETE FROM shortlist.activations");
    connection.query(
        "INSERT INTO shortlist.activations "
        "SELECT place, version FROM unnest($1::bigint[]) WITH ORDINALITY AS list (version, place)",
        fmt::format("{{{}}}", fmt::join(versions, ",")));
  }
  connection.run_script("COMMIT");
}

uint32_t active_model(Connection& connection) {
  return connection.integer("SELECT coalesce(version, 0) FROM shortlist.active_model");
}

bool try_claim(Connection& connection, const std::string& job) {
  return connection.integer("SELECT pg_try_advisory_lock(hashtextextended($1, 0))::int::bigint",
                            "shortlist " + job) != 0;
}

}  // namespace shortlist::datasets::postgres
