#include <gmock/gmock.h>

#include <set>

#include "tests/model/landscape.h"

namespace shortlist::testing {
namespace {

using kernels::Config;
using model::make_strategy;

v1::Trial on_hill(const Config& config) { return timed(config); }

double best_ms(const v1::Timings& timings) {
  double best = INFINITY;
  for (const v1::Trial& trial : timings.trials()) {
    if (trial.has_time_ms()) best = std::min(best, trial.time_ms());
  }
  return best;
}

double mean_best_ms(const std::string& strategy, int budget) {
  double sum = 0;
  for (int seed = 0; seed < 5; ++seed) {
    const auto search = make_strategy(search_by(strategy, seed), {}, landscape(), {});
    sum += best_ms(searched(*search, landscape(), budget, on_hill));
  }
  return sum / 5;
}

TEST(Strategies, ProposeEachValidConfigOnceAndThenStop) {
  const kernels::Task task = task_of(
      "conditions = ['A != B']\n[parameters]\nA = 'range(1, 7)'\n"
      "B = 'range(1, 7)'\nMODE = ['x']");
  for (const std::string name : {"guided", "top-k", "exhaustive", "random", "grouped"}) {
    const auto strategy = make_strategy(search_by(name), {}, task, {});
    std::set<Config> seen{{{"A", 1}, {"B", 2}, {"MODE", "x"}}};
    strategy->tell(timed(*seen.begin()));
    for (std::vector<Config> batch; !(batch = strategy->propose(4)).empty();) {
      for (const Config& config : batch) {
        EXPECT_TRUE(task.is_valid(config) && seen.insert(config).second) << name;
        strategy->tell(timed(config));
      }
    }
    EXPECT_EQ(seen.size(), 30) << name;
  }
}

TEST(Strategies, ThatHeedTimingsBeatRandomSearch) {
  EXPECT_LT(mean_best_ms("guided", 30), 1.02);
  EXPECT_GT(mean_best_ms("random", 30), 1.05);
  EXPECT_LT(mean_best_ms("grouped", 1100), 1.001);
}

// Of 40 benchmarks, when half of the space fails.
double mean_failures(const std::string& strategy) {
  constexpr int kSeeds = 20;
  double failures = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const auto search = make_strategy(search_by(strategy, seed), {}, landscape(), {});
    const v1::Timings timings = searched(*search, landscape(), 40, [](const Config& config) {
      v1::Trial trial = timed(config);
      if (config.at("MODE") == "y") return trial;
      trial.clear_time_ms();
      trial.set_status(v1::Trial::COMPILE_FAILED);
      return trial;
    });
    failures += std::ranges::count(timings.trials(), false, &v1::Trial::has_time_ms);
  }
  return failures / kSeeds;
}

TEST(Guided, LearnsWhichConfigsFail) {
  const double blind = mean_failures("random");
  EXPECT_NEAR(blind, 20, 2);
  EXPECT_LT(mean_failures("guided"), 0.6 * blind);
}

TEST(Guided, PassesOverSpillsAndSlowBuilds) {
  v1::Search search;
  search.set_expected_launches(10);
  const auto strategy = make_strategy(search, {}, landscape(), {});
  searched(*strategy, landscape(), 6, on_hill);
  std::vector<model::Candidate> ready;
  for (const Config& config : strategy->propose(2)) ready.push_back({config, 0.1});
  const size_t favourite = strategy->pick(ready);
  ready[favourite].report.set_spill_bytes(2000);
  EXPECT_NE(strategy->pick(ready), favourite);
  ready[favourite].report.Clear();
  ready[favourite].compile_ms = 3000;
  EXPECT_NE(strategy->pick(ready), favourite);
}

TEST(Guided, GrowsSureAsItNearsTheOptimum) {
  const auto strategy = make_strategy({}, {}, landscape(), {});
  EXPECT_FALSE(strategy->estimate());
  searched(*strategy, landscape(), 3, on_hill);
  const v1::Estimate early = *strategy->estimate();
  EXPECT_LE(early.low_share(), early.expected_share());
  EXPECT_FALSE(strategy->is_satisfied());
  searched(*strategy, landscape(), 80, on_hill);
  EXPECT_GT(strategy->estimate()->expected_share(), early.expected_share());
  EXPECT_TRUE(strategy->is_satisfied());
}

TEST(Guided, StartsFromRelatedTimingsWithoutRetraining) {
  const std::vector<v1::Timings> related{sampled(landscape(2), 200)};
  const auto strategy = make_strategy({}, {}, landscape(), related);
  EXPECT_LT(timed(strategy->propose(1).at(0)).time_ms(), 1.15);
}

}  // namespace
}  // namespace shortlist::testing
