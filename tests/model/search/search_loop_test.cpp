// Whole tunings, with recorded trials in place of a device.

#include <gmock/gmock.h>

#include <set>

#include "model/search/replay_runner.h"
#include "tests/model/landscape.h"

namespace shortlist::testing {
namespace {

using kernels::Config;
using model::budget_of;
using model::SearchLoop;

const Config kDefault{{"A", 1}, {"B", 1}, {"MODE", "x"}};

// Each build takes a second.
const model::TrialsByConfig& recorded() {
  static const model::TrialsByConfig trials = [] {
    model::TrialsByConfig all;
    const kernels::Space space(landscape());
    for (size_t row = 0; row < space.size(); ++row) {
      (all[space.config(row)] = timed(space.config(row))).set_compile_ms(1000);
    }
    return all;
  }();
  return trials;
}

class CountingRunner : public model::ReplayRunner {
 public:
  explicit CountingRunner(size_t workers) : ReplayRunner(recorded(), workers) {}

  void start_build(const Config& config) override {
    EXPECT_TRUE(builds.insert(config).second);
    ReplayRunner::start_build(config);
  }
  Config timed_config(size_t index) const {
    return kernels::from_proto(trials().at(index).config());
  }

  std::set<Config> builds;
};

class Loop : public ::testing::Test {
 protected:
  std::unique_ptr<model::Strategy> strategy_ = model::make_strategy({}, {}, landscape(), {});
};

TEST_F(Loop, TimesTheDefaultAndTheFirstPickAndThenKeepsToItsBudget) {
  const Config first{{"A", 30}, {"B", 2}, {"MODE", "x"}};
  CountingRunner runner(15);
  SearchLoop loop(*strategy_, runner,
                  {.budget = budget_of(10), .default_config = kDefault, .first_picks = {first}});
  loop.run();
  EXPECT_EQ(runner.timed_config(0), kDefault);
  EXPECT_EQ(runner.timed_config(1), first);
  EXPECT_EQ(loop.trials().size(), 11);
  EXPECT_EQ(loop.spent().top_k(), 10);
}

TEST_F(Loop, BuildsAheadWhereCoresAreIdle) {
  CountingRunner runner(15);
  SearchLoop(*strategy_, runner, {budget_of(10)}).run();
  EXPECT_EQ(runner.trials().size(), 10);
  EXPECT_GT(runner.builds.size(), 20);
  EXPECT_LT(runner.seconds(), 4);
}

TEST_F(Loop, BuildsOnlyWhatItTimesForACaller) {
  CountingRunner runner(0);
  SearchLoop(*strategy_, runner, {budget_of(10)}).run();
  EXPECT_EQ(runner.trials().size(), 10);
  EXPECT_EQ(runner.builds.size(), 10);
}

TEST_F(Loop, GoesOnFromAnEarlierSearch) {
  CountingRunner runner(4);
  SearchLoop loop(*strategy_, runner,
                  {.budget = budget_of(10), .spent = budget_of(7), .default_config = kDefault});
  loop.learn(timed(kDefault));
  loop.run();
  EXPECT_EQ(runner.trials().size(), 3);
  EXPECT_FALSE(runner.builds.contains(kDefault));
}

TEST_F(Loop, GoesBeyondItsBudgetForAsLongAsItIsAllowed) {
  CountingRunner runner(15);
  SearchLoop(*strategy_, runner, {.budget = budget_of(10), .extra_until_seconds = 3.1}).run();
  EXPECT_EQ(runner.trials().size(), 30);
}

TEST_F(Loop, EndsAnExtensionNearTheOptimum) {
  // It is sure at once.
  struct Sure : model::Strategy {
    explicit Sure(model::Strategy& real) : inner(real) {}
    std::vector<Config> propose(size_t count) override { return inner.propose(count); }
    void reserve(const Config& /*config*/) override {}
    void tell(const v1::Trial& trial) override { inner.tell(trial); }
    std::optional<double> score(const Config& /*config*/) const override { return {}; }
    bool is_near_optimum() override { return true; }
    model::Strategy& inner;
  } sure(*strategy_);
  CountingRunner runner(4);
  SearchLoop(sure, runner, {.budget = budget_of(10), .extra_until_seconds = 1000}).run();
  // It ends with the wave of four that spends the budget, since those are already built.
  EXPECT_EQ(runner.trials().size(), 12);
}

TEST_F(Loop, StopsAfterItsSeconds) {
  v1::Search search;
  search.mutable_budget()->set_seconds(2.5);
  CountingRunner runner(1);
  SearchLoop(*strategy_, runner, {model::full_budget(search)}).run();
  EXPECT_EQ(runner.trials().size(), 2);
}

}  // namespace
}  // namespace shortlist::testing
