#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "datasets/store/sqlite/sqlite.h"

namespace shortlist::datasets {

// A store's file, shared among threads. Writers take turns. Each reader has a connection to
// itself, so it waits for nobody. Once damage has been seen, nothing more is written.
class Database {
 public:
  using Job = std::function<void(sqlite::Connection&)>;

  explicit Database(const std::filesystem::path& file);
  ~Database();
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  const std::filesystem::path& file() const { return writer_.file(); }

  void read(const Job& job);
  // The job is one transaction.
  void write(const Job& job);

 private:
  std::unique_ptr<sqlite::Connection> take_reader();

  std::atomic<bool> damaged_ = false;
  std::mutex writer_mutex_;
  // Declared before the readers so that it closes last, and folds the log into the file.
  sqlite::Connection writer_;
  std::mutex readers_mutex_;
  std::vector<std::unique_ptr<sqlite::Connection>> idle_readers_;
};

}  // namespace shortlist::datasets
