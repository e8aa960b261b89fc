#include "server/storage/unchecked_configs.h"

#include <gtest/gtest.h>

#include "tests/support/tasks.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::server {
namespace {

using v1::Trial;

class UncheckedConfigs : public ::testing::Test {
 protected:
  // Its configs are A = 0 to `configs` - 1.
  static v1::Group group_of(int configs, int n = 1, const std::string& driver = "580.1") {
    v1::Device device;
    device.set_name("card");
    device.set_platform("NVIDIA CUDA");
    device.set_driver(driver);
    std::string values;
    for (int a = 0; a < configs; ++a) values += std::to_string(a) + ",";
    const std::string toml =
        "format = 1\nall_configs_correct = true\nproblem.n = 1\nparameters.A = [" + values + "]";
    return testing::task_of(toml, {{"n", n}}, device).group();
  }

  // Of the configs from `first` to before `end`.
  void add(const v1::Group& group, int first, int end,
           Trial trial = with(Trial::OK, Trial::COLLECTED)) {
    v1::Timings timings;
    *timings.mutable_group() = group;
    for (int a = first; a < end; ++a) {
      trial.set_id(std::to_string(trials_++));
      *trial.mutable_config() = kernels::to_proto(kernels::Config{{"A", a}});
      *timings.add_trials() = trial;
    }
    store_->add_timings({&timings, 1});
  }

  static Trial with(Trial::Status status, Trial::Source source = Trial::COLLECTED) {
    Trial trial;
    trial.set_status(status);
    trial.set_source(source);
    if (status == Trial::OK) trial.set_time_ms(1);
    return trial;
  }

  bool may_run(const v1::Group& group) { return may_run_unchecked(*store_, group); }

  testing::TemporaryFolder folder_;
  std::unique_ptr<datasets::Store> store_ = datasets::open_sqlite_store(folder_.path() / "store");
  int trials_ = 0;
};

TEST_F(UncheckedConfigs, NeverRunOnADriverThatIsListedAsHavingFailed) {
  v1::Group group = group_of(3);
  group.mutable_spec()->add_tested_drivers("!NVIDIA CUDA 58");
  add(group, 0, 3);
  EXPECT_FALSE(may_run(group));
  group.mutable_spec()->set_tested_drivers(0, "!NVIDIA CUDA 57");
  EXPECT_TRUE(may_run(group));
}

TEST_F(UncheckedConfigs, RunOnAListedDriverIfTheSpecVouchesForThem) {
  for (const auto& [listed, expected] : std::map<std::string, bool>{{"580.", true},
                                                                    {"NVIDIA CUDA 580.", true},
                                                                    {"58.", false},
                                                                    {"AMD 580.", false},
                                                                    {"", false}}) {
    v1::Group group = group_of(3);
    group.mutable_spec()->add_tested_drivers(listed);
    EXPECT_EQ(may_run(group), expected) << listed;
    group.mutable_spec()->set_all_configs_correct(false);
    EXPECT_FALSE(may_run(group));
  }
}

TEST_F(UncheckedConfigs, RunOnceASmallSpaceIsVerifiedWhole) {
  add(group_of(3), 0, 2);
  add(group_of(3), 2, 3, with(Trial::TIMED_OUT));
  EXPECT_FALSE(may_run(group_of(3)));
  add(group_of(3), 2, 3);
  EXPECT_TRUE(may_run(group_of(3, 2)));
  EXPECT_FALSE(may_run(group_of(3, 1, "590.1")));
  v1::Group edited = group_of(3);
  edited.mutable_spec()->set_source("// Another.");
  EXPECT_FALSE(may_run(edited));
}

TEST_F(UncheckedConfigs, NeedEnoughDistinctFirstHandTrialsOfALargeSpace) {
  add(group_of(1000, 1), 0, 200);
  add(group_of(1000, 2), 100, 299);
  Trial imported = with(Trial::OK);
  imported.set_imported(true);
  add(group_of(1000, 3), 299, 400, imported);
  add(group_of(1000, 3), 299, 400, with(Trial::OK, Trial::SUGGESTED));
  EXPECT_FALSE(may_run(group_of(1000, 4)));
  add(group_of(1000, 3), 299, 300, with(Trial::OK, Trial::TUNED));
  EXPECT_TRUE(may_run(group_of(1000, 4)));
}

TEST_F(UncheckedConfigs, NeverRunAfterAWrongResultOrACrashOnThatDriver) {
  int configs = 2;
  for (const Trial::Status fault : {Trial::WRONG_RESULT, Trial::CRASHED}) {
    v1::Group listed = group_of(++configs);
    listed.mutable_spec()->add_tested_drivers("5");
    add(listed, 0, configs);
    add(group_of(configs, 2, "590.1"), 0, 1, with(fault));
    add(group_of(configs, 2), 0, 1, with(fault, Trial::IMPORTED));
    Trial over_limit = with(Trial::CRASHED);
    over_limit.mutable_exceeded()->set_kind(v1::Limit::WORKER_MEMORY_MIB);
    add(group_of(configs, 2), 0, 1, over_limit);
    EXPECT_TRUE(may_run(listed));
    add(group_of(configs, 2), 0, 1, with(fault));
    add(group_of(configs, 2), 0, 1);
    EXPECT_FALSE(may_run(listed));
  }
}

}  // namespace
}  // namespace shortlist::server
