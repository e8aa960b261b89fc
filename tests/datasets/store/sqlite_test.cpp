// What only the SQLite store must do. store_test.cpp holds it to what every store does.

#include "datasets/store/sqlite/sqlite.h"

#include <sys/resource.h>

#include <csignal>

#include "datasets/store/sqlite/trial_inserter.h"
#include "kernels/base/identity.h"
#include "tests/datasets/store/child_process.h"
#include "tests/datasets/store/samples.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::datasets {
namespace {

using ::testing::AllOf;
using testing::contents;
using ::testing::ElementsAre;
using testing::failure_of;
using ::testing::HasSubstr;
using testing::record;
using testing::TemporaryFolder;

class SqliteFile : public ::testing::Test {
 protected:
  void run_sql(const std::string& sql) const {
    sqlite::Connection connection(file_);
    connection.allow_checkpoint_on_close(true);
    connection.run_script(sql);
  }

  void expect_refusal(const std::string& cause) const {
    const std::string before = contents(file_);
    EXPECT_THAT(failure_of([&] { open_sqlite_store(file_); }),
                AllOf(HasSubstr(cause), HasSubstr(file_.string())));
    EXPECT_TRUE(contents(file_) == before);
  }

  TemporaryFolder folder_;
  std::filesystem::path file_ = folder_.path() / "store.db";
};

TEST_F(SqliteFile, LeavesWhatIsNoDatabase) {
  for (const size_t size : {1, 20, 9000}) {
    folder_.write("store.db", std::string(size, 'x'));
    expect_refusal("damaged");
  }
}

TEST_F(SqliteFile, LeavesATruncatedStore) {
  open_sqlite_store(file_)->add_timings(make_timings(make_group(), 1000));
  std::filesystem::resize_file(file_, std::filesystem::file_size(file_) / 2);
  expect_refusal("damaged");
}

TEST_F(SqliteFile, LeavesAnotherProgramsDatabase) {
  run_sql("CREATE TABLE recipes (name)");
  expect_refusal("not a Shortlist store");
}

TEST_F(SqliteFile, LeavesANewerStore) {
  open_sqlite_store(file_);
  run_sql("PRAGMA user_version = 1000");
  expect_refusal("newer");
}

TEST_F(SqliteFile, InfersTheActivationsOfVersion1) {
  for (const char* info :
       {"verdict: 'too few new groups to hold any out'", "quality: 0.5 previous_quality: 0.9",
        "quality: 0.897 previous_quality: 0.9",
        "quality: 0.5 previous_quality: 0.9 verdict: 'differs from that only in its new kernels'",
        "quality: 0.5 previous_quality: 0.9", "quality: 1 previous_quality: 0.9"}) {
    open_sqlite_store(file_)->add_model(record<v1::ModelInfo>(info), "");
  }
  run_sql(
      "DROP TABLE activations; ALTER TABLE trials DROP COLUMN position; "
      "UPDATE active_model SET version = 5; PRAGMA user_version = 1");
  open_sqlite_store(file_)->activate_model(2);
  EXPECT_THAT(open_sqlite_store(file_)->activations(), ElementsAre(1, 3, 4, 5, 2));
}

TEST_F(SqliteFile, StopsWritingOnceItMeetsDamage) {
  open_sqlite_store(file_)->add_timings(make_timings(make_group(), 1000));
  std::string bytes = contents(file_);
  bytes.replace(bytes.size() - 20000, 20000, 20000, 'x');
  folder_.write("store.db", bytes);
  {
    const auto store = open_sqlite_store(file_);
    EXPECT_THAT(failure_of([&] { store->timings(kernels::group_id(make_group())); }),
                HasSubstr("damaged"));
    EXPECT_THAT(failure_of([&] { store->put_choice("key", {}); }), HasSubstr("damaged"));
  }
  EXPECT_TRUE(contents(file_) == bytes);
}

TEST_F(SqliteFile, AProgramThatFailsItsChecksumIsAbsent) {
  open_sqlite_store(file_)->put_program(make_program("id"));
  run_sql("UPDATE programs SET record = x'0a026964'");
  const auto store = open_sqlite_store(file_);
  EXPECT_FALSE(store->program("id"));
  store->put_program(make_program("id"));
  EXPECT_TRUE(store->program("id"));
}

TEST_F(SqliteFile, OpensAndReadsWhileAnotherHoldsTheWriteLock) {
  open_sqlite_store(file_)->put_choice("key", make_choice("id"));
  open_sqlite_store(file_)->put_program(make_program("id"));
  sqlite::Connection importer(file_);
  const sqlite::Transaction unfinished(importer);
  importer.run_script("DELETE FROM choices");
  const auto store = open_sqlite_store(file_);
  EXPECT_TRUE(store->choice("key"));
  EXPECT_TRUE(store->program("id"));
}

TEST_F(SqliteFile, SaysWhenItCannotGrowAndRecovers) {
  const auto fill_up = [&] {
    const auto store = open_sqlite_store(file_);
    store->add_timings(make_timings(make_group(), 5));
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{.rlim_cur = 300'000, .rlim_max = 300'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    const std::string message =
        failure_of([&] { store->add_timings(make_timings(make_group(), 10'000)); });
    return message.find("disk is full") != std::string::npos &&
           store->add_timings(make_timings(make_group(), 6)) == 1;
  };
  EXPECT_EQ(status_of(start_process(fill_up)), 0);
  EXPECT_EQ(open_sqlite_store(file_)->timings(kernels::group_id(make_group())).trials_size(), 6);
}

TEST_F(SqliteFile, ALargeImportGoesInByIdAndKeepsItsOrder) {
  constexpr int kTrials = TrialInserter::kMaxDirectTrials + 1000;
  const auto id_of = [](int index) { return std::to_string(index * 7919 % 100'003); };
  v1::Timings large;
  *large.mutable_group() = make_group();
  for (int i = 0; i < kTrials; ++i) large.add_trials()->set_id(id_of(i));
  for (int i = kTrials - 10; i < kTrials; ++i) *large.add_trials() = large.trials(i);
  large.mutable_trials()->rbegin()->set_disturbed(true);
  const auto store = open_sqlite_store(file_);
  const auto source = [&](const auto& take) { take(large); };
  EXPECT_EQ(failure_of([&] { store->add_parts(source, [] { throw std::runtime_error("stop"); }); }),
            "stop");
  EXPECT_EQ(store->add_timings({&large, 1}), kTrials);
  store->add_trial(kernels::group_id(make_group()), make_trial(id_of(kTrials)));

  const v1::Timings stored = store->timings(kernels::group_id(make_group()));
  ASSERT_EQ(stored.trials_size(), kTrials + 1);
  for (int i = 0; i <= kTrials; ++i) ASSERT_EQ(stored.trials(i).id(), id_of(i));
  EXPECT_TRUE(stored.trials(kTrials - 1).disturbed());
  // The index was filled one part after another.
  EXPECT_EQ(
      sqlite::Connection(file_).integer(
          "SELECT sum(start >= lagged) FROM (SELECT substr(id, 1, 2) AS start, "
          "lag(substr(id, 1, 2)) OVER (ORDER BY number) AS lagged FROM trials WHERE position)"),
      999);
}

TEST_F(SqliteFile, StoresASpecOnce) {
  for (const int size : {1, 2}) open_sqlite_store(file_)->add_group(make_group("scale", size));
  EXPECT_EQ(sqlite::Connection(file_).integer("SELECT count(*) FROM specs"), 1);
}

}  // namespace
}  // namespace shortlist::datasets
