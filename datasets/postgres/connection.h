#pragma once

// The only code that calls libpq.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pg_conn;
struct pg_result;

namespace shortlist::datasets::postgres {

// Where a URL leads, as user@host:port/database. Throws BadInput, without quoting it, if it is
// none.
std::string describe(const std::string& url);

// A parameter of type bytea, and one of type bytea[].
std::string bytes_text(std::string_view bytes);
std::string array_text(const std::vector<std::string>& items);

class Rows {
 public:
  explicit Rows(pg_result* result);

  int size() const;
  // Of a bigint column.
  int64_t integer(int row, int column) const;
  // Of a text or bytea column.
  std::string_view bytes(int row, int column) const;
  // How many rows the statement added, altered or removed.
  int64_t changes() const;

 private:
  std::shared_ptr<pg_result> result_;
};

// For one thread at a time. Failures throw StoreError, and then the
// connection must be dropped, which rolls back any transaction.
class Connection {
 public:
  explicit Connection(const std::string& url);

  template <typename... Values>
  Rows query(const char* sql, const Values&... values) {
    return run(sql, {text(values)...});
  }

  // The first column of the first row, or 0 if there is none.
  template <typename... Values>
  int64_t integer(const char* sql, const Values&... values) {
    const Rows rows = query(sql, values...);
    return rows.size() > 0 ? rows.integer(0, 0) : 0;
  }

  void run_script(const std::string& sql);

 private:
  static std::string text(int64_t value) { return std::to_string(value); }
  static std::string text(const std::string& value) { return value; }

  Rows run(const char* sql, const std::vector<std::string>& values);
  Rows receive(bool was_sent);
  [[noreturn]] void lose(std::string_view cause) const;

  std::string name_;
  std::shared_ptr<pg_conn> handle_;
};

}  // namespace shortlist::datasets::postgres
