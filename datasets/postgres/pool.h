#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "datasets/postgres/connection.h"
#include "datasets/store/store.h"

namespace shortlist::datasets::postgres {

// A database, shared among threads. Once it has been found out of reach, calls fail at once until
// `probe` succeeds, so that no request waits for it.
class Pool {
 public:
  explicit Pool(std::string url) : url_(std::move(url)) {}

  // Calls job(connection, arguments...), and once more if a kept connection has broken meanwhile.
  // Throws StoreError if the database is out of reach.
  template <typename Job, typename... Arguments>
  auto run(const Job& job, const Arguments&... arguments) {
    for (std::unique_ptr<Connection> connection = take_idle();; connection.reset()) {
      const bool is_fresh = !connection;
      try {
        if (is_fresh) connection = connect();
        const Return on_success{*this, connection};
        return job(*connection, arguments...);
      } catch (const StoreError& error) {
        if (error.cause != StoreError::Cause::kUnreachable) throw;
        if (!is_fresh) continue;
        set_fault(error.what());
        throw;
      }
    }
  }

  // One that the caller keeps.
  std::unique_ptr<Connection> connect();

  // Throws if the database is still out of reach, or its tables are from a newer version.
  void probe();
  // Why calls fail at once. It is empty if they do not.
  std::string fault();
  void set_fault(const std::string& fault);

 private:
  struct Return {
    Pool& pool;
    std::unique_ptr<Connection>& connection;
    int exceptions = std::uncaught_exceptions();
    ~Return();
  };

  std::unique_ptr<Connection> take_idle();

  const std::string url_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;
  std::string fault_;
};

}  // namespace shortlist::datasets::postgres
