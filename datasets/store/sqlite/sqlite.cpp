#include "datasets/store/sqlite/sqlite.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

namespace shortlist::datasets::sqlite {
namespace {

// Long enough for another process to import millions of trials.
constexpr std::chrono::seconds kLockTimeout{120};

// SQLite binds a null pointer as NULL.
const char* not_null(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

Damaged::Damaged(const std::filesystem::path& file, std::string_view symptom)
    : StoreError(
          Cause::kDamaged,
          fmt::format("the store {} is damaged ({}) and is left as it is; restore a backup, or "
                      "move it away to start an empty store",
                      file.string(), symptom)) {}

void Rows::Reset::operator()(sqlite3_stmt* statement) const {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

bool Rows::next() {
  errno = 0;
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) connection_->check(code);
  return code == SQLITE_ROW;
}

int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Rows::bind(int index, int64_t value) {
  connection_->check(sqlite3_bind_int64(statement_.get(), index, value));
}

void Rows::bind(int index, std::string_view text) {
  connection_->check(sqlite3_bind_text64(statement_.get(), index, not_null(text), text.size(),
                                         SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Rows::bind(int index, Blob blob) {
  connection_->check(sqlite3_bind_blob64(statement_.get(), index, not_null(blob.bytes),
                                         blob.bytes.size(), SQLITE_TRANSIENT));
}

void Connection::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }
void Connection::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

// An absolute path is never taken for a URI or for ":memory:".
Connection::Connection(const std::filesystem::path& file) : file_(std::filesystem::absolute(file)) {
  // SQLite takes a file of one byte for an empty one, and would write over it.
  std::error_code absent;
  if (std::filesystem::file_size(file_, absent) == 1) throw Damaged(file_, "it has no header");
  open(file_.c_str());
}

Connection::Connection() : file_("in TMPDIR") { open(""); }

void Connection::open(const char* name) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(
      name, &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  check(code);
  check(sqlite3_busy_timeout(handle, std::chrono::milliseconds(kLockTimeout).count()));
  allow_checkpoint_on_close(false);
}

void Connection::run_script(const std::string& sql) {
  errno = 0;
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Connection::enable_write_ahead_log() {
  // Of two connections that switch at once, one is refused without waiting for the busy timeout.
  const auto deadline = std::chrono::steady_clock::now() + kLockTimeout;
  while (true) {
    const int code =
        sqlite3_exec(handle_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
    if (code != SQLITE_BUSY || std::chrono::steady_clock::now() > deadline) return check(code);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

void Connection::allow_checkpoint_on_close(bool allowed) {
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, allowed ? 0 : 1, nullptr);
}

sqlite3_stmt* Connection::compiled(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* fresh = nullptr;
    check(sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &fresh, nullptr));
    statement.reset(fresh);
  }
  return statement.get();
}

int64_t Connection::changes() const { return sqlite3_changes64(handle_.get()); }

void Connection::check(int code) const {
  if (code == SQLITE_OK) return;
  // sqlite3_system_errno() is not set by a failed commit.
  const int cause = errno;
  const std::string store = "the store " + file_.string();
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) throw Damaged(file_, sqlite3_errstr(code));
  if (code == SQLITE_FULL ||
      (code == SQLITE_IOERR && (cause == ENOSPC || cause == EDQUOT || cause == EFBIG))) {
    throw StoreError(StoreError::Cause::kFull,
                     store + " cannot grow: its disk is full or a quota is reached; free " +
                         "some space and try again. What it holds is intact");
  }
  if (code == SQLITE_BUSY) {
    throw StoreError(
        StoreError::Cause::kFailed,
        fmt::format(
            "{} has been locked by another process for {} s; try again when that process has ended",
            store, kLockTimeout.count()));
  }
  if (code == SQLITE_CANTOPEN || code == SQLITE_READONLY) {
    throw StoreError(
        StoreError::Cause::kFailed,
        store + " cannot be opened for writing; check that you may write to it and to its folder");
  }
  throw StoreError(StoreError::Cause::kFailed, store + " failed: " + sqlite3_errmsg(handle_.get()));
}

// A size below 0 is in KiB.
LargeCache::LargeCache(Connection& connection) : connection_(connection) {
  connection_.run_script("PRAGMA cache_size = -49152");
}

// SQLite's default.
LargeCache::~LargeCache() {
  sqlite3_exec(connection_.handle_.get(), "PRAGMA cache_size = -2000", nullptr, nullptr, nullptr);
}

Transaction::Transaction(Connection& connection) : connection_(connection) {
  connection_.change("BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
  sqlite3* handle = connection_.handle_.get();
  if (sqlite3_get_autocommit(handle) == 0) {
    sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

void Transaction::commit() { connection_.change("COMMIT"); }

}  // namespace shortlist::datasets::sqlite
