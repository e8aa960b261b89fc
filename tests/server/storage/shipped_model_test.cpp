// A floor under the shipped model, on timings that it was trained on. It catches a bad rebuild, and
// says nothing of new kernels: `model_benchmark corpus` does.

#include <gtest/gtest.h>

#include "model/search/strategies.h"
#include "model/training/replay.h"
#include "server/storage/model_registry.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::testing {
namespace {

// The mean share of the first pick, in every fifth of the GPU's groups that have a real choice.
double first_picks(const model::Model& model, const std::vector<model::GroupInfo>& infos,
                   bool of_corpus) {
  double sum = 0;
  int count = 0;
  for (size_t i = 0; i < infos.size(); i += 5) {
    const model::GroupInfo& info = infos[i];
    if (info.source->is_corpus != of_corpus || info.device.type() != "gpu" || info.trials < 100)
      continue;
    const model::Replay replay(info.source->load());
    sum += replay.run(*make_top_k(replay.candidates(model)), model::budget_of(1)).best();
    ++count;
  }
  EXPECT_GT(count, 40);
  return sum / count;
}

TEST(ShippedModel, IsUpToDateAndRanksTheShippedTimingsWell) {
  const auto share = std::filesystem::path(std::getenv("SHORTLIST_BIN")) / "../share/shortlist";
  const TemporaryFolder home;
  const auto store = datasets::open_store("", home.path());
  const model::Model model = server::ModelRegistry(*store, share).active().model;
  const std::vector<model::GroupSource> groups = server::shipped_groups(share);
  const std::vector<model::GroupInfo> infos = model::inspect_groups(groups, {});
  EXPECT_TRUE(model.has_every_feature());
  EXPECT_EQ(model.info().groups(), infos.size()) << "run scripts/rebuild-model";
  EXPECT_EQ(model.info().kernels_size(), 9);

  for (const auto& [of_corpus, floor] : {std::pair(false, 0.93), {true, 0.86}}) {
    EXPECT_GT(first_picks(model, infos, of_corpus), floor);
    // The floor is out of reach without the boosters.
    EXPECT_LT(first_picks({}, infos, of_corpus), floor);
  }
}

}  // namespace
}  // namespace shortlist::testing
