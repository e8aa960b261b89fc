// What only the shared layout must do. store_test.cpp holds it to what every store does.

#include <thread>

#include "datasets/store/shared/files.h"
#include "datasets/store/shared/shared_store.h"
#include "kernels/base/identity.h"
#include "tests/datasets/helpers.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::datasets {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using testing::failure_of;
using ::testing::HasSubstr;
using testing::record;

class SharedFolder : public ::testing::Test {
 protected:
  std::unique_ptr<Store> open() const { return shared::open_store(folder_.path(), 1 << 20); }

  std::vector<fs::path> files(const char* kind) const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(folder_.path() / kind)) {
      if (entry.is_regular_file()) found.push_back(entry.path());
    }
    return found;
  }

  static v1::Trial trial(int id, int64_t unix_ms = 100) {
    v1::Trial made;
    made.set_id(std::to_string(id));
    made.set_status(v1::Trial::CRASHED);
    made.set_unix_ms(unix_ms);
    return made;
  }

  // Runs job(0) to job(3) at once.
  static void on_four_nodes(const std::function<void(int)>& job) {
    std::vector<std::jthread> nodes(4);
    for (int node = 0; node < 4; ++node) nodes[node] = std::jthread(job, node);
  }

  testing::TemporaryFolder folder_;
  v1::Group group_ = record<v1::Group>("spec { name: 'k' } device { name: 'Card' }");
};

TEST_F(SharedFolder, NodesThatAddMergeAndPruneAtOnceLoseNothing) {
  on_four_nodes([&](int node) {
    const auto store = open();
    const std::string id = store->add_group(group_);
    for (int i = 0; i < 40; ++i) {
      store->add_trial(id, trial(node * 100 + i));
      if (i % 4 == node) store->flush();
      if (i % 10 != 0) continue;
      store->add_trial(id, trial(1000 + node * 100 + i, 1));
      store->prune_trials(50, "");
      EXPECT_GT(store->timings(id).trials_size(), i);
    }
  });
  const auto store = open();
  store->prune_trials(50, "");
  EXPECT_EQ(store->trial_count(), 160);
  store->add_trial(kernels::group_id(group_), trial(0));
  store->flush();
  EXPECT_EQ(files("trials").size(), 1);
  EXPECT_EQ(store->trial_count(), 160);
}

TEST_F(SharedFolder, AGroupKeepsItsOrderInFewFiles) {
  const auto store = open();
  v1::Timings large;
  *large.mutable_group() = group_;
  for (int i = 0; i < 5000; ++i) *large.add_trials() = trial(i);
  store->add_timings({&large, 1});
  const fs::path first = files("trials").at(0);
  const std::string id = kernels::group_id(group_);
  for (int i = 5000; i < 5070; ++i) store->add_trial(id, trial(i));
  EXPECT_EQ(files("trials").size(), 2 + 70 % 32);
  EXPECT_TRUE(exists(first));
  const v1::Timings all = open()->timings(id);
  ASSERT_EQ(all.trials_size(), 5070);
  for (int i = 0; i < 5070; ++i) ASSERT_EQ(all.trials(i).id(), std::to_string(i));
}

TEST_F(SharedFolder, DrainingSparesWhatAnotherNodeAddsMeanwhile) {
  const auto store = open();
  const std::string id = store->add_group(group_);
  store->add_trial(id, trial(1));
  const auto other = open();
  store->drain_trials([&](const v1::Timings&) { other->add_trial(id, trial(2)); });
  ASSERT_EQ(store->trial_count(), 1);
  EXPECT_EQ(store->timings(id).trials(0).id(), "2");
}

TEST_F(SharedFolder, ModelsThatArriveTogetherGetDifferentVersions) {
  on_four_nodes([&](int node) {
    const auto store = open();
    for (int i = 0; i < 5; ++i) {
      const std::string bytes = std::to_string(node * 10 + i);
      EXPECT_EQ(store->model_bytes(store->add_model({}, bytes)), bytes);
    }
  });
  EXPECT_EQ(open()->models().size(), 20);
}

TEST_F(SharedFolder, AClaimEndsWithItsHolderOrLapses) {
  const auto store = open();
  std::shared_ptr<void> first = store->try_claim("job");
  ASSERT_TRUE(first);
  EXPECT_FALSE(open()->try_claim("job"));
  EXPECT_TRUE(open()->try_claim("another job"));
  const fs::path holder = files("claims").at(0);
  first.reset();
  EXPECT_TRUE(is_empty(folder_.path() / "claims"));

  folder_.write(holder, "");
  EXPECT_FALSE(store->try_claim("job"));
  last_write_time(holder, last_write_time(holder) - std::chrono::minutes(1));
  EXPECT_TRUE(store->try_claim("job"));
}

TEST_F(SharedFolder, AnotherNodeGetsTheProgramsThatChoicesName) {
  const auto store = open();
  const auto choose = [&](const char* key, const std::string& id) {
    store->put_program(record<v1::Program>("binary: 'x' id: '" + id + "'"));
    store->put_choice(key, record<v1::Choice>("plan { program { id: '" + id + "' } }"));
  };
  choose("a", "both");
  choose("../b", "both");
  choose("a", "replaced");
  choose("a", "last");
  const testing::TemporaryFolder other;
  copy(folder_.path(), other.path(), fs::copy_options::recursive);
  for (const char* end : {"", "-wal", "-shm"}) remove((other.path() / "cache.sqlite").concat(end));
  const auto node = shared::open_store(other.path(), 1 << 20);
  EXPECT_TRUE(node->program("both"));
  EXPECT_TRUE(node->program("last"));
  EXPECT_FALSE(node->program("replaced"));
}

TEST_F(SharedFolder, SweepsOldDraftsAndRefusesANewerFormat) {
  open();
  const fs::path old = folder_.write("drafts/old", "");
  const fs::path fresh = folder_.write("drafts/fresh", "");
  last_write_time(old, last_write_time(old) - std::chrono::hours(25));
  open();
  EXPECT_THAT(files("drafts"), ElementsAre(fresh));
  shared::write_records(folder_.path() / "format", {"2"});
  EXPECT_THAT(failure_of([&] { open(); }), HasSubstr("newer"));
}

}  // namespace
}  // namespace shortlist::datasets
