#include "server/jobs/finalists.h"

#include <gmock/gmock.h>

#include "kernels/base/error.h"

namespace shortlist::server {
namespace {

using kernels::Config;
using testing::ElementsAre;

Config config(int number) { return {{"X", number}}; }

struct Row {
  double time_ms;
  double energy_j = 0;
};

// The configs count from 0, which is the default.
model::TrialsByConfig trials_of(const std::vector<Row>& rows) {
  model::TrialsByConfig trials;
  for (const Row& row : rows) {
    v1::Trial& trial = trials[config(static_cast<int>(trials.size()))];
    trial.set_status(v1::Trial::OK);
    trial.set_time_ms(row.time_ms);
    if (row.energy_j > 0) trial.set_energy_j(row.energy_j);
  }
  return trials;
}

model::Objective energy() {
  v1::Search search;
  search.set_objective(v1::ENERGY);
  return model::Objective(search);
}

TEST(Finalists, TimesNarrowTheListForEnergy) {
  EXPECT_THAT(energy_shortlist(trials_of({{9}, {1.4}, {1, 5}, {1.6}, {1.1}})),
              ElementsAre(config(4), config(1)));
  EXPECT_EQ(energy_shortlist(trials_of(std::vector<Row>(20, {1}))).size(), 6);
}

TEST(Finalists, AreTheLeadersByTheObjective) {
  const auto trials = trials_of({{3, 9}, {1, 9}, {1.1, 5.5}, {1.4, 5}, {1.05}});
  EXPECT_THAT(finalists({}, trials, config(0), {}),
              ElementsAre(config(1), config(4), config(2), config(0)));
  // The fastest is there to be compared with.
  EXPECT_THAT(finalists(energy(), trials, config(0), {}),
              ElementsAre(config(3), config(2), config(1), config(0)));
}

TEST(Objective, KeepsTheReleasedKeys) {
  v1::Search search;
  EXPECT_EQ(model::Objective(search).key(), "0");
  search.set_expected_launches(50);
  EXPECT_EQ(model::Objective(search).key(), "50");
  EXPECT_EQ(energy().key(), "ENERGY");
  search.set_objective(v1::ENERGY);
  EXPECT_THROW(model::Objective{search}, kernels::BadInput);
}

}  // namespace
}  // namespace shortlist::server
