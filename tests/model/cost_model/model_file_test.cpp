#include <gmock/gmock.h>

#include "model/cost_model/model_state.h"
#include "model/search/prediction.h"
#include "tests/model/landscape.h"

namespace shortlist::testing {
namespace {

using model::Model;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(ModelFile, PredictsAlikeOnceLoadedAndIsRefusedIfDamaged) {
  const Model model = model::train(problems(1, 2), {});
  std::string bytes = model.save();
  EXPECT_EQ(model::predict(Model::load(bytes), landscape(), 20).back().score(),
            model::predict(model, landscape(), 20).back().score());
  const auto load = [&] { Model::load(bytes); };
  bytes[bytes.size() / 2] ^= 1;
  EXPECT_THAT(load, ThrowsMessage<std::runtime_error>(HasSubstr("damaged")));
  bytes.replace(bytes.find('2'), 1, "3");
  EXPECT_THAT(load, ThrowsMessage<std::runtime_error>(HasSubstr("another version")));
}

TEST(ModelFile, FindsItsColumnsByName) {
  // Trees that add 1000 times the launches to the group's size, from just those two columns.
  model::Table table{.columns = 2, .cells = {1, 32, 1, 64, 2, 32, 2, 64}};
  const model::Booster booster = model::Booster::fit(
      table, {.learning_rate = 0.5, .least_leaf_weight = 0},
      [&](auto outputs, auto gradients, auto curvatures) {
        for (size_t row = 0; row < table.rows(); ++row) {
          gradients[row] = outputs[row] - (1000 * table.row(row)[0] + table.row(row)[1]);
          curvatures[row] = 1;
        }
      });
  auto state = std::make_shared<Model::State>();
  state->general = {
      .booster = booster,
      .features = {model::find_feature("launches"), model::find_feature("group_size")},
      .weight = 1};
  const Model loaded = Model::load(Model(state).save());
  EXPECT_FALSE(loaded.has_every_feature());

  model::Workload workload;
  workload.shape = {.global = {4096, 1, 1}, .local = {64, 1, 1}, .launches = 2, .operations = 1};
  const model::SpaceSummary space({}, 1, {&workload, 1});
  EXPECT_NEAR(general_shares(loaded.state(), space, {&workload, 1}, /*ask=*/true).at(0), 2064, 2);
}

TEST(ModelFile, IsOutdatedOnceAFeatureMeansSomethingElse) {
  EXPECT_THAT([] { Model::load(with_changed_feature(model::train(problems(1, 2), {}))); },
              ThrowsMessage<model::OutdatedModel>(HasSubstr("'rule_of_thumb'")));
}

}  // namespace
}  // namespace shortlist::testing
