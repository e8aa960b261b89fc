#include "datasets/store/sqlite/trial_inserter.h"

#include <cstring>

#include "datasets/store/records.h"
#include "kernels/base/records.h"

namespace shortlist::datasets {
namespace {

// Two hex digits make 256 lists, whose parts of the index fit the cache up to 300 million trials.
constexpr size_t kPrefixDigits = 2;

}  // namespace

// In the spool, the id and the record follow it.
struct TrialInserter::Row {
  // Counts from 1.
  int64_t place;
  int64_t unix_ms;
  size_t id_size;
  bool is_disturbed;
};

TrialInserter::TrialInserter(sqlite::Connection& connection, int64_t group_number)
    : connection_(connection),
      group_number_(group_number),
      spool_(connection.file().parent_path()) {}

void TrialInserter::add(const v1::Trial& trial) {
  const std::string record = encode_trial(trial);
  const Row row{++given_, trial.unix_ms(), trial.id().size(), trial.disturbed()};
  if (given_ <= kMaxDirectTrials) return insert(row, trial.id(), record, 0, 0);
  const auto [list, is_new] = list_by_prefix_.try_emplace(trial.id().substr(0, kPrefixDigits));
  if (is_new) list->second = spool_.add_list();
  spool_.add(list->second,
             std::string(reinterpret_cast<const char*>(&row), sizeof row) + trial.id() + record);
}

int64_t TrialInserter::finish(const std::function<void()>& check) {
  if (!list_by_prefix_.empty()) {
    // Positions come after every earlier row's number, and before these rows' own and later ones.
    const int64_t last = connection_.integer("SELECT max(number) FROM trials");
    int64_t number = last + given_;
    for (const auto& entry : list_by_prefix_) {
      spool_.for_each(entry.second, [&](std::string_view bytes) {
        Row row{};
        std::memcpy(&row, bytes.data(), sizeof row);
        bytes.remove_prefix(sizeof row);
        insert(row, bytes.substr(0, row.id_size), bytes.substr(row.id_size), ++number,
               last + row.place);
      });
      check();
    }
  }
  if (added_ == 0) return 0;
  connection_.change(
      "UPDATE trial_groups SET trials = trials + ?, changed_unix_ms = ? WHERE number = ?", added_,
      kernels::unix_ms_now(), group_number_);
  return added_;
}

void TrialInserter::insert(const Row& row, std::string_view id, std::string_view record,
                           int64_t number, int64_t position) {
  added_ += connection_.change(
      "INSERT INTO trials (number, position, group_number, id, unix_ms, record) "
      "VALUES (nullif(?, 0), nullif(?, 0), ?, ?, ?, ?) ON CONFLICT DO NOTHING",
      number, position, group_number_, id, row.unix_ms, sqlite::Blob{record});
  if (!row.is_disturbed) return;
  connection_.change("UPDATE trials SET record = ? WHERE group_number = ? AND id = ?",
                     sqlite::Blob{record}, group_number_, id);
}

}  // namespace shortlist::datasets
