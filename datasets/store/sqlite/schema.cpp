#include "datasets/store/sqlite/schema.h"

#include <fmt/core.h>

#include <array>

namespace shortlist::datasets {
namespace {

// "SHRT".
constexpr int64_t kApplicationId = 0x53485254;

// Entry N takes a store from version N to N + 1. Append to the list; never edit a released entry.
// docs/store.md describes the tables. Bulky columns come last, so that reading the others skips
// them.
constexpr std::array kMigrations{R"sql(
  CREATE TABLE specs (
    id TEXT PRIMARY KEY,
    kernel TEXT NOT NULL,
    family TEXT NOT NULL,
    record BLOB NOT NULL
  ) STRICT;
  CREATE INDEX specs_by_family ON specs (family);

  CREATE TABLE trial_groups (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    spec_id TEXT NOT NULL REFERENCES specs (id),
    trials INTEGER NOT NULL DEFAULT 0,
    changed_unix_ms INTEGER NOT NULL DEFAULT 0,
    record BLOB NOT NULL
  ) STRICT;
  CREATE INDEX groups_by_spec ON trial_groups (spec_id);

  CREATE TABLE trials (
    number INTEGER PRIMARY KEY,
    group_number INTEGER NOT NULL REFERENCES trial_groups (number),
    id TEXT NOT NULL,
    unix_ms INTEGER NOT NULL,
    record BLOB NOT NULL,
    UNIQUE (group_number, id)
  ) STRICT;
  CREATE INDEX trials_by_group ON trials (group_number);

  CREATE TABLE choices (
    key TEXT PRIMARY KEY,
    program_id TEXT NOT NULL,
    record BLOB NOT NULL
  ) STRICT;
  CREATE INDEX choices_by_program ON choices (program_id);

  CREATE TABLE programs (
    id TEXT PRIMARY KEY,
    last_use INTEGER NOT NULL,
    size_bytes INTEGER NOT NULL,
    checksum TEXT NOT NULL,
    record BLOB NOT NULL
  ) STRICT;
  CREATE INDEX programs_by_use ON programs (last_use, size_bytes);

  CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    record BLOB NOT NULL
  ) STRICT;

  CREATE TABLE models (
    version INTEGER PRIMARY KEY AUTOINCREMENT,
    record BLOB NOT NULL,
    bytes BLOB NOT NULL
  ) STRICT;
  CREATE TABLE active_model (version INTEGER REFERENCES models (version)) STRICT;
  INSERT INTO active_model VALUES (NULL);
)sql",
                                 R"sql(
  CREATE TABLE activations (position INTEGER PRIMARY KEY, version INTEGER NOT NULL) STRICT;
  ALTER TABLE trials ADD COLUMN position INTEGER;
)sql"};

// 0 for an empty file.
size_t supported_version(sqlite::Connection& connection) {
  // One statement, so that another process cannot create the store between the reads.
  sqlite::Rows header = connection.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) "
      "FROM pragma_application_id, pragma_user_version");
  header.next();
  const int64_t application = header.integer(0);
  const auto version = static_cast<size_t>(header.integer(1));
  if (application == 0 && version == 0 && header.integer(2) == 0) return 0;
  if (application != kApplicationId) {
    throw std::runtime_error(fmt::format(
        "{} is another program's database, not a Shortlist store, and is left as it is; name "
        "another file",
        connection.file().string()));
  }
  if (version > kMigrations.size()) {
    throw std::runtime_error(fmt::format(
        "the store {} is from a newer Shortlist (its version is {}, and this one reads up to {}) "
        "and is left as it is; upgrade Shortlist, or name another store",
        connection.file().string(), version, kMigrations.size()));
  }
  return version;
}

}  // namespace

void prepare_store(sqlite::Connection& connection) {
  const bool is_current = supported_version(connection) == kMigrations.size();
  connection.enable_write_ahead_log();
  // NORMAL: a commit survives the process without waiting for the disk.
  connection.run_script(
      "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; "
      "PRAGMA journal_size_limit = 16777216");
  if (!is_current) {
    sqlite::Transaction transaction(connection);
    for (size_t step = supported_version(connection); step < kMigrations.size(); ++step) {
      connection.run_script(kMigrations.at(step));
    }
    connection.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                      kApplicationId, kMigrations.size()));
    transaction.commit();
  }
  connection.allow_checkpoint_on_close(true);
}

}  // namespace shortlist::datasets
