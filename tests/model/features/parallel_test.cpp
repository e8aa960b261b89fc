#include "model/features/parallel.h"

#include <gmock/gmock.h>
#include <omp.h>

#include <vector>

namespace shortlist::model {
namespace {

// Otherwise XGBoost 3 ends the process.
TEST(ForRanges, GivesEachRangeATeamOfItsOwn) {
  const CoreLimit two(2);
  std::vector<int> team_sizes(8);
  const auto note_team = [&](size_t begin, size_t /*end*/) {
    team_sizes[begin] = omp_get_num_threads();
  };
  for_ranges(team_sizes.size(), note_team, 1);
  EXPECT_THAT(team_sizes, ::testing::Each(1));
}

}  // namespace
}  // namespace shortlist::model
