#pragma once

#include <functional>
#include <map>
#include <string>

#include "datasets/store/spool.h"
#include "datasets/store/sqlite/sqlite.h"

namespace shortlist::datasets {

// Adds trials to one group, within the connection's transaction, at a cost for each that does not
// grow with their number. Ids are hashes, so once their index outgrows the cache each would cost a
// page's read and write. All but the first trials therefore wait in a spool, and go in by the start
// of their ids, with their order in the column `position`.
class TrialInserter {
 public:
  // Their part of the index takes about 2 MB.
  static constexpr int64_t kMaxDirectTrials = 50'000;

  TrialInserter(sqlite::Connection& connection, int64_t group_number);

  // As Store::add_trial.
  void add(const v1::Trial& trial);
  // Returns how many were new. It calls `check` now and then.
  int64_t finish(const std::function<void()>& check);

 private:
  struct Row;
  // With a `number` and a `position` of 0, the row comes last.
  void insert(const Row& row, std::string_view id, std::string_view record, int64_t number,
              int64_t position);

  sqlite::Connection& connection_;
  const int64_t group_number_;
  int64_t given_ = 0;
  int64_t added_ = 0;
  Spool spool_;
  std::map<std::string, size_t> list_by_prefix_;
};

}  // namespace shortlist::datasets
