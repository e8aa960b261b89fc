#include "datasets/store/store.h"

#include <sys/wait.h>

#include <csignal>
#include <limits>
#include <thread>

#include "datasets/store/shared/shared_store.h"
#include "kernels/base/identity.h"
#include "tests/datasets/store/child_process.h"
#include "tests/datasets/store/samples.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::datasets {
namespace {

using testing::differences;
using ::testing::ElementsAre;
using testing::failure_of;
using ::testing::HasSubstr;
using testing::record;
using testing::TemporaryFolder;

// Opens the one store that belongs to a folder.
using Opener = std::unique_ptr<Store> (*)(const std::filesystem::path& folder,
                                          uint64_t cache_bytes);

std::unique_ptr<Store> open_postgres(const std::filesystem::path& folder, uint64_t cache_bytes) {
  return open_postgres_store("postgresql:///postgres?user=postgres&host=" + folder.string(),
                             folder / "node", cache_bytes);
}

// What every kind of store must do.
class AnyStore : public ::testing::TestWithParam<Opener> {
 protected:
  void SetUp() override {
    if (GetParam() == open_postgres) control_server("start");
  }
  void TearDown() override {
    if (GetParam() == open_postgres) control_server("stop");
  }

  std::unique_ptr<Store> open(uint64_t cache_bytes = kDefaultProgramCacheBytes) const {
    return GetParam()(folder_.path(), cache_bytes);
  }

 private:
  void control_server(const std::string& verb) const {
    const std::string command =
        "python3 tests/e2e/postgres.py " + verb + " " + folder_.path().string();
    ASSERT_EQ(std::system(command.c_str()), 0);
  }

  TemporaryFolder folder_;
};

std::unique_ptr<Store> open_sqlite(const std::filesystem::path& folder, uint64_t cache_bytes) {
  return open_sqlite_store(folder / "store.db", cache_bytes);
}
INSTANTIATE_TEST_SUITE_P(Sqlite, AnyStore, ::testing::Values(open_sqlite));
INSTANTIATE_TEST_SUITE_P(Shared, AnyStore, ::testing::Values(shared::open_store));
INSTANTIATE_TEST_SUITE_P(Postgres, AnyStore, ::testing::Values(open_postgres));

TEST_P(AnyStore, KeepsTrialsWholeAndInOrder) {
  const auto timings = make_timings(make_group(), 12);
  EXPECT_EQ(open()->add_timings(timings), 12);
  const auto store = open();
  EXPECT_EQ(differences(timings[0], store->timings(kernels::group_id(make_group()))), "");
  EXPECT_EQ(differences(v1::Timings(), store->timings("unknown")), "");
}

TEST_P(AnyStore, AddsATrialOnceToEachGroup) {
  const auto store = open();
  const std::string id = store->add_group(make_group());
  EXPECT_EQ(id, kernels::group_id(make_group()));
  EXPECT_EQ(store->add_group(make_group()), id);
  store->add_trial(id, make_trial("1"));
  store->add_trial(id, make_trial("1"));
  EXPECT_EQ(store->add_timings(make_timings(make_group(), 3)), 2);
  EXPECT_EQ(store->add_timings(make_timings(make_group("scale", 128), 3)), 3);
  EXPECT_EQ(store->trial_count(), 6);
}

TEST_P(AnyStore, ListsGroupsThatHaveTrials) {
  const auto store = open();
  store->add_group(make_group("empty"));
  store->add_timings(make_timings(make_group("scale"), 2));
  store->add_timings(make_timings(make_group("blur"), 1));
  store->add_timings(make_timings(make_group("scale", 128), 3));
  EXPECT_EQ(store->groups(std::nullopt).size(), 3);
  const auto family = store->groups(kernels::family_id(make_group().spec()));
  ASSERT_EQ(family.size(), 2);
  EXPECT_EQ(family[0].id, kernels::group_id(make_group()));
  EXPECT_EQ(family[1].kernel, "scale");
  EXPECT_EQ(family[1].trials, 3);
  EXPECT_GT(family[1].changed_unix_ms, 0);
}

TEST_P(AnyStore, OneBadTrialStopsTheWholeBatch) {
  const auto store = open();
  const auto refusal = [&](const std::function<void(v1::Trial&)>& spoil) {
    auto timings = make_timings(make_group(), 3);
    spoil(*timings[0].mutable_trials(2));
    return failure_of([&] { store->add_timings(timings); });
  };
  EXPECT_THAT(refusal([](v1::Trial& trial) { trial.clear_id(); }), HasSubstr("needs an id"));
  EXPECT_THAT(refusal([](v1::Trial& trial) { trial.set_message("\xff"); }), HasSubstr("UTF-8"));
  for (const double time_ms : {0.0, -1.0, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_THAT(refusal([&](v1::Trial& trial) { trial.set_time_ms(time_ms); }),
                HasSubstr("above 0"));
  }
  EXPECT_THAT(failure_of([&] { store->add_trial("nope", make_trial("1")); }),
              HasSubstr("no group"));
  EXPECT_EQ(store->trial_count(), 0);
  EXPECT_EQ(store->add_timings(make_timings(make_group(), 3)), 3);
}

TEST_P(AnyStore, ReplacesChoicesAndDropsTheirBulk) {
  const auto store = open();
  EXPECT_FALSE(store->choice("key"));
  store->put_choice("key", make_choice("old"));
  store->put_choice("key", make_choice("new"));
  v1::Choice expected = make_choice("new");
  expected.mutable_plan()->mutable_program()->clear_source();
  expected.mutable_plan()->mutable_program()->clear_binary();
  EXPECT_EQ(differences(expected, store->choice("key").value()), "");
  expected.set_id("key");
  EXPECT_EQ(differences(expected, store->choices().at(0)), "");
  EXPECT_EQ(store->choice_count(), 1);
}

TEST_P(AnyStore, MarksATrialThatTurnsOutToBeDisturbed) {
  const auto store = open();
  const std::string id = store->add_group(make_group());
  v1::Trial trial = make_trial("1");
  for (const bool disturbed : {false, true, false}) {
    trial.set_disturbed(disturbed);
    store->add_trial(id, trial);
  }
  EXPECT_EQ(store->trial_count(), 1);
  EXPECT_TRUE(store->timings(id).trials(0).disturbed());
}

TEST_P(AnyStore, PrunesOldTrialsAndForgetsChoices) {
  const auto store = open();
  store->add_timings(make_timings(make_group("a"), 2));
  store->add_timings(make_timings(make_group("b"), 3));
  EXPECT_EQ(store->prune_trials(7, ""), 0);
  EXPECT_EQ(store->prune_trials(8, "b"), 3);
  EXPECT_EQ(store->trial_count(), 2);
  EXPECT_EQ(store->groups(std::nullopt).size(), 1);

  for (const char* key : {"kept", "gone"}) store->put_choice(key, make_choice("program"));
  EXPECT_EQ(store->forget_choices(std::vector<std::string>{"gone", "unknown"}), 1);
  EXPECT_FALSE(store->choice("gone"));
  EXPECT_EQ(store->choices().at(0).id(), "kept");
}

TEST_P(AnyStore, BacksUpAndCopiesEverythingOnce) {
  const auto store = open();
  store->add_timings(make_timings(make_group(), 3));
  store->put_choice("key", make_choice("program"));
  store->activate_model(store->add_model({}, "bytes"));
  const TemporaryFolder elsewhere;
  store->back_up(elsewhere.path() / "copy.db");
  const auto copy = open_sqlite_store(elsewhere.path() / "copy.db");
  const std::string id = kernels::group_id(make_group());
  EXPECT_EQ(differences(store->timings(id), copy->timings(id)), "");
  EXPECT_TRUE(copy->choice("key"));
  EXPECT_EQ(copy->model_bytes(copy->active_model()), "bytes");
  const Copied again = copy_store(*copy, *store);
  EXPECT_EQ(again.trials + again.choices + again.models, 0);
  const Copied fresh = copy_store(*store, *open_sqlite_store(elsewhere.path() / "fresh.db"));
  EXPECT_THAT((std::vector{fresh.trials, fresh.choices, fresh.models}), ElementsAre(3, 1, 1));
}

TEST_P(AnyStore, DropsTheStalestProgramThatNoChoiceNames) {
  const auto store = open(3500);
  store->put_choice("key", make_choice("chosen"));
  for (const char* id : {"chosen", "read", "stale"}) store->put_program(make_program(id));
  v1::Program expected = make_program("read");
  expected.clear_source();
  EXPECT_EQ(differences(expected, store->program("read").value()), "");
  store->put_program(make_program("new"));
  EXPECT_FALSE(store->program("stale"));
  for (const char* id : {"chosen", "read", "new"}) EXPECT_TRUE(store->program(id)) << id;
}

TEST_P(AnyStore, KeepsTheLatestProfileOfADevice) {
  const auto store = open();
  v1::Device device = make_group().device();
  EXPECT_FALSE(store->device(kernels::device_id(device)));
  store->put_device(device);
  device.set_launch_us(4);
  store->put_device(device);
  EXPECT_EQ(differences(device, store->device(kernels::device_id(device)).value()), "");
}

TEST_P(AnyStore, NumbersAndActivatesModels) {
  const auto store = open();
  const auto info = record<v1::ModelInfo>("verdict: 'good' active: true");
  const std::string bytes("a\0b", 3);
  EXPECT_EQ(store->add_model(info, ""), 1);
  EXPECT_EQ(store->add_model(info, bytes), 2);
  EXPECT_EQ(store->active_model(), 0);
  store->activate_model(2);
  EXPECT_THAT(failure_of([&] { store->activate_model(3); }), HasSubstr("no model"));
  EXPECT_EQ(store->active_model(), 2);
  EXPECT_EQ(store->models().at(0).ShortDebugString(), "version: 1 verdict: \"good\"");
  EXPECT_TRUE(store->models().at(1).active());
  EXPECT_EQ(store->model_bytes(2), bytes);
  EXPECT_FALSE(store->model_bytes(0));
  store->activate_model(0);
  EXPECT_EQ(store->active_model(), 0);
}

TEST_P(AnyStore, RemembersTheOrderOfActivations) {
  const auto store = open();
  for (int i = 1; i <= 3; ++i) {
    store->add_model(record<v1::ModelInfo>("unix_ms: " + std::to_string(i)), "");
  }
  for (const uint32_t version : {0, 3, 3, 0, 1, 3}) store->activate_model(version);
  EXPECT_THAT(open()->activations(), ElementsAre(3, 0, 1, 3));
  store->set_activations(std::vector<uint32_t>{3, 0, 1});
  EXPECT_EQ(store->active_model(), 1);

  const TemporaryFolder elsewhere;
  const auto other = open_sqlite_store(elsewhere.path() / "other.db");
  other->add_model({}, "");
  copy_store(*store, *other);
  EXPECT_THAT(other->activations(), ElementsAre(4, 0, 2));
}

TEST_P(AnyStore, ProcessesAndThreadsShareAFreshStore) {
  const auto work = [&](int process) {
    const auto store = open();
    std::vector<std::jthread> threads(3);
    for (int thread = 0; thread < 3; ++thread) {
      threads[thread] = std::jthread([&, writer = process * 3 + thread] {
        const std::string id = store->add_group(make_group());
        for (int i = 0; i < 10; ++i) {
          store->add_trial(id, make_trial(std::to_string(writer * 10 + i)));
          store->add_trial(id, make_trial("shared"));
          store->timings(id);
        }
      });
    }
    return true;
  };
  std::vector<pid_t> children(6);
  for (int i = 0; i < 6; ++i) children[i] = start_process([&] { return work(i); });
  for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
  EXPECT_EQ(open()->trial_count(), 181);
  EXPECT_EQ(open()->timings(kernels::group_id(make_group())).trials_size(), 181);
}

TEST_P(AnyStore, ATrialSurvivesTheDeathOfItsProcess) {
  const int status = status_of(start_process([&] {
    const auto store = open();
    store->add_trial(store->add_group(make_group()), make_trial("1"));
    return raise(SIGKILL) == 0;
  }));
  EXPECT_EQ(WTERMSIG(status), SIGKILL);
  EXPECT_EQ(open()->timings(kernels::group_id(make_group())).trials_size(), 1);
}

}  // namespace
}  // namespace shortlist::datasets
