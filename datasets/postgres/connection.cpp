#include "datasets/postgres/connection.h"

#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/trim_all.hpp>
#include <map>

#include "datasets/postgres/library.h"
#include "datasets/store/store.h"
#include "kernels/base/error.h"

namespace shortlist::datasets {
namespace {

// A server that says nothing for this long counts as gone.
constexpr int kPatienceMs = 60'000;

std::map<std::string, std::string> settings(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  // libpq's own message would quote the password.
  if (!options) {
    throw kernels::BadInput(
        "the store is no valid URL: write it as postgresql://USER@HOST:PORT/DATABASE");
  }
  std::map<std::string, std::string> given;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  // An @ or / in a password ends it early, and the rest would be logged as a host or a database.
  if ((given["host"] + given["port"] + given["dbname"]).find('@') != std::string::npos) {
    throw kernels::BadInput("the store's URL has a stray @: in a password, write %40 and / as %2F");
  }
  return given;
}

}  // namespace

bool is_postgres_url(std::string_view store) {
  return store.starts_with("postgresql://") || store.starts_with("postgres://");
}

bool has_password(const std::string& postgres_url) {
  const auto given = settings(postgres_url);
  return given.contains("password") || given.contains("sslpassword");
}

namespace postgres {

std::string describe(const std::string& url) {
  auto given = settings(url);
  return fmt::format("postgresql://{}{}{}{}{}/{}", given["user"], given["user"].empty() ? "" : "@",
                     given["host"], given["port"].empty() ? "" : ":", given["port"],
                     given["dbname"]);
}

std::string bytes_text(std::string_view bytes) {
  return "\\x" + boost::algorithm::hex(std::string(bytes));
}

std::string array_text(const std::vector<std::string>& items) {
  std::string text = "{";
  for (const std::string& item : items) {
    text += fmt::format("{}\"\\{}\"", text.size() > 1 ? "," : "", bytes_text(item));
  }
  return text + "}";
}

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(result_.get()); }

int64_t Rows::integer(int row, int column) const {
  uint64_t value = 0;
  for (const unsigned char byte : bytes(row, column)) value = value << 8 | byte;
  return static_cast<int64_t>(value);
}

std::string_view Rows::bytes(int row, int column) const {
  return {PQgetvalue(result_.get(), row, column),
          static_cast<size_t>(PQgetlength(result_.get(), row, column))};
}

int64_t Rows::changes() const { return std::strtoll(PQcmdTuples(result_.get()), nullptr, 10); }

Connection::Connection(const std::string& url) : name_(describe(url)) {
  // The URL comes last, so that it overrides these.
  const std::array<const char*, 6> keys{"connect_timeout", "tcp_user_timeout",
                                        "keepalives_idle", "fallback_application_name",
                                        "dbname",          nullptr};
  const std::array<const char*, 6> values{"3", "10000", "10", "shortlistd", url.c_str(), nullptr};
  handle_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1), PQfinish);
  if (PQstatus(handle_.get()) != CONNECTION_OK) lose(PQerrorMessage(handle_.get()));
  PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
  PQsetnonblocking(handle_.get(), 1);
  // So that the server frees the locks of a node that has lost its power or its network.
  run_script("SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10");
}

void Connection::run_script(const std::string& sql) {
  receive(PQsendQuery(handle_.get(), sql.c_str()) != 0);
}

Rows Connection::run(const char* sql, const std::vector<std::string>& values) {
  std::vector<const char*> pointers;
  pointers.reserve(values.size());
  for (const std::string& value : values) pointers.push_back(value.c_str());
  return receive(PQsendQueryParams(handle_.get(), sql, static_cast<int>(values.size()), nullptr,
                                   pointers.data(), nullptr, nullptr, /*resultFormat=*/1) != 0);
}

Rows Connection::receive(bool was_sent) {
  pg_conn* const handle = handle_.get();
  if (!was_sent) lose(PQerrorMessage(handle));
  Rows last(nullptr);
  while (true) {
    for (int unsent = PQflush(handle); unsent != 0 || PQisBusy(handle) != 0;
         unsent = PQflush(handle)) {
      pollfd wanted{PQsocket(handle), static_cast<short>(POLLIN | (unsent > 0 ? POLLOUT : 0)), 0};
      if (unsent >= 0 && poll(&wanted, 1, kPatienceMs) == 0) lose("it has stopped answering");
      if (unsent < 0 || PQconsumeInput(handle) == 0) lose(PQerrorMessage(handle));
    }
    pg_result* const result = PQgetResult(handle);
    if (result == nullptr) return last;
    last = Rows(result);
    if (PQresultStatus(result) != PGRES_FATAL_ERROR) continue;
    const char* const field = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const std::string_view state = field != nullptr ? field : "08";
    const std::string message = PQresultErrorMessage(result);
    // A broken link, a deadlock, a shutdown: another try may well work.
    if (state.starts_with("08") || state.starts_with("40") || state.starts_with("57"))
      lose(message);
    const std::string text =
        fmt::format("the database {} failed: {}", name_, boost::trim_all_copy(message));
    throw StoreError(state == "53100" ? StoreError::Cause::kFull : StoreError::Cause::kFailed,
                     text);
  }
}

void Connection::lose(std::string_view cause) const {
  throw StoreError(StoreError::Cause::kUnreachable,
                   fmt::format("the database {} is out of reach: {}", name_,
                               boost::trim_fill_copy(std::string(cause), " ")));
}

}  // namespace postgres
}  // namespace shortlist::datasets
