#pragma once

// The only code that calls SQLite's C API.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "datasets/store/store.h"

struct sqlite3;
struct sqlite3_stmt;

namespace shortlist::datasets::sqlite {

// The file is not a sound database.
class Damaged : public StoreError {
 public:
  Damaged(const std::filesystem::path& file, std::string_view symptom);
};

// Bytes to bind as a BLOB. A plain string is bound as TEXT.
struct Blob {
  std::string_view bytes;
};

class Connection;

// A statement in progress. Its connection cannot run the same SQL again until this is destroyed.
class Rows {
 public:
  // Moves to the first or next row, and returns whether there is one.
  bool next();
  int64_t integer(int column) const;
  // Valid until the next row.
  std::string_view bytes(int column) const;

 private:
  friend class Connection;
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  Rows(const Connection& connection, sqlite3_stmt* statement)
      : connection_(&connection), statement_(statement) {}
  void bind(int index, int64_t value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

  const Connection* connection_;
  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

// For one thread at a time. Failures throw StoreError, and name the file.
class Connection {
 public:
  explicit Connection(const std::filesystem::path& file);
  // To a database of its own, which has no name and moves to a temporary file once it is large.
  Connection();

  const std::filesystem::path& file() const { return file_; }

  // `sql` is one statement, and a literal: it is compiled once and found again by its address.
  template <typename... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(*this, compiled(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  // The first column of the first row, or 0 if there is none.
  template <typename... Values>
  int64_t integer(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  // Returns how many rows it added, altered or removed.
  template <typename... Values>
  int64_t change(const char* sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }

  void run_script(const std::string& sql);
  void enable_write_ahead_log();
  // Whether closing may copy the log into the file. It may not at first.
  void allow_checkpoint_on_close(bool allowed);

 private:
  friend class Rows;
  friend class Transaction;
  friend class LargeCache;
  struct Close {
    void operator()(sqlite3* handle) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  void open(const char* name);
  sqlite3_stmt* compiled(const char* sql);
  int64_t changes() const;
  void check(int code) const;

  std::filesystem::path file_;
  std::unique_ptr<sqlite3, Close> handle_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

// While it lasts, the connection may cache enough pages to index a million new trials.
class LargeCache {
 public:
  explicit LargeCache(Connection& connection);
  ~LargeCache();
  LargeCache(const LargeCache&) = delete;
  LargeCache& operator=(const LargeCache&) = delete;

 private:
  Connection& connection_;
};

// Holds the database's write lock, and rolls back unless it is committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit();

 private:
  Connection& connection_;
};

}  // namespace shortlist::datasets::sqlite
