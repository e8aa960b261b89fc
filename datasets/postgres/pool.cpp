#include "datasets/postgres/pool.h"

#include "datasets/postgres/tables.h"

namespace shortlist::datasets::postgres {
namespace {

// Each is a process on the server, and there may be a thousand nodes.
constexpr size_t kMaxIdle = 1;

}  // namespace

Pool::Return::~Return() {
  const std::scoped_lock lock(pool.mutex_);
  if (std::uncaught_exceptions() == exceptions && pool.idle_.size() < kMaxIdle) {
    pool.idle_.push_back(std::move(connection));
  }
}

std::unique_ptr<Connection> Pool::connect() {
  if (const std::string why = fault(); !why.empty()) {
    throw StoreError(StoreError::Cause::kUnreachable, why);
  }
  return std::make_unique<Connection>(url_);
}

void Pool::probe() {
  auto connection = std::make_unique<Connection>(url_);
  prepare_tables(*connection);
  set_fault("");
  const Return to_pool{*this, connection};
}

std::string Pool::fault() {
  const std::scoped_lock lock(mutex_);
  return fault_;
}

void Pool::set_fault(const std::string& fault) {
  const std::scoped_lock lock(mutex_);
  fault_ = fault;
  idle_.clear();
}

std::unique_ptr<Connection> Pool::take_idle() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return nullptr;
  std::unique_ptr<Connection> connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

}  // namespace shortlist::datasets::postgres
