#include "datasets/store/sqlite/database.h"

#include "datasets/store/sqlite/schema.h"

namespace shortlist::datasets {
namespace {

// Each holds up to 2 MB of pages.
constexpr size_t kMaxIdleReaders = 8;

}  // namespace

Database::Database(const std::filesystem::path& file) : writer_(file) { prepare_store(writer_); }

Database::~Database() { writer_.allow_checkpoint_on_close(!damaged_); }

void Database::read(const Job& job) {
  try {
    std::unique_ptr<sqlite::Connection> reader = take_reader();
    job(*reader);
    const std::lock_guard lock(readers_mutex_);
    if (idle_readers_.size() < kMaxIdleReaders) idle_readers_.push_back(std::move(reader));
  } catch (const sqlite::Damaged&) {
    damaged_ = true;
    throw;
  }
}

void Database::write(const Job& job) {
  const std::lock_guard lock(writer_mutex_);
  if (damaged_) throw sqlite::Damaged(writer_.file(), "part of it could not be read");
  try {
    sqlite::Transaction transaction(writer_);
    job(writer_);
    transaction.commit();
  } catch (const sqlite::Damaged&) {
    damaged_ = true;
    throw;
  }
}

std::unique_ptr<sqlite::Connection> Database::take_reader() {
  std::unique_lock lock(readers_mutex_);
  if (idle_readers_.empty()) {
    lock.unlock();
    return std::make_unique<sqlite::Connection>(writer_.file());
  }
  std::unique_ptr<sqlite::Connection> reader = std::move(idle_readers_.back());
  idle_readers_.pop_back();
  return reader;
}

}  // namespace shortlist::datasets
