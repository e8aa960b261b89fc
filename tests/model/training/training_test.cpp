#include <gmock/gmock.h>

#include "kernels/base/error.h"
#include "model/search/prediction.h"
#include "model/training/training_set.h"
#include "tests/model/landscape.h"

namespace shortlist::testing {
namespace {

using model::GroupSource;
using model::Model;
using ::testing::HasSubstr;

double first_pick_ms(const Model& model, const kernels::Task& task) {
  return timed(kernels::from_proto(model::predict(model, task, 1).at(0).config())).time_ms();
}

TEST(Training, CarriesOverToANewProblem) {
  EXPECT_GT(first_pick_ms({}, landscape(99)), 1.3);
  EXPECT_LT(first_pick_ms(model::train(problems(1, 6), {}), landscape(99)), 1.1);
}

kernels::Task two_variants(const std::string& card, int n) {
  v1::Device device;
  device.set_name(card);
  device.set_type("gpu");
  return task_of(R"toml(
      [problem]
      n = 1
      [parameters]
      A = "range(1, 33)"
      [variant.old]
      [variant.new])toml",
                 {{"n", n}}, device);
}

// `old` is best at A = `peak`. `new` takes half its time at A = 20.
GroupSource swept(const kernels::Task& task, double peak, bool with_new) {
  v1::Timings timings;
  *timings.mutable_group() = task.group();
  const kernels::Space space(task);
  for (size_t i = 0; i < space.size(); ++i) {
    const kernels::Config config = space.config(i);
    const bool is_new = config.at(kernels::kVariantKey) == "new";
    if (is_new && !with_new) continue;
    v1::Trial& trial = *timings.add_trials();
    *trial.mutable_config() = kernels::to_proto(config);
    trial.set_status(v1::Trial::OK);
    trial.set_time_ms((is_new ? 1 : 2) + std::abs(config.at("A").real() - (is_new ? 20 : peak)));
  }
  return source_of(timings);
}

TEST(Training, JudgesAVariantThatADeviceNeverRanByASimilarDevice) {
  std::vector<GroupSource> groups;
  for (int n = 1; n <= 20; ++n) {
    groups.push_back(swept(two_variants("Ran both", n), 28, /*with_new=*/true));
    groups.push_back(swept(two_variants("Ran one", n), 4, /*with_new=*/false));
  }
  const Model model = Model::load(model::train(groups, {}).save());
  std::vector<std::string> leaders;
  for (const v1::Prediction& leader : model::predict(model, two_variants("Ran one", 99), 2)) {
    leaders.push_back(kernels::to_string(kernels::from_proto(leader.config())));
  }
  EXPECT_THAT(leaders, ::testing::UnorderedElementsAre("A=4,variant=old", "A=20,variant=new"));
}

TEST(Training, TakesEachConfigsLatestResult) {
  v1::Timings timings = sampled(landscape(), 2);
  const v1::Trial good = timings.trials(0);
  v1::Trial wrong = good;
  wrong.set_status(v1::Trial::WRONG_RESULT);
  wrong.clear_time_ms();
  *timings.add_trials() = wrong;
  EXPECT_THAT(model::LabelledGroup(timings).shares, ::testing::ElementsAre(1, 0));
  *timings.add_trials() = good;
  EXPECT_GT(model::LabelledGroup(timings).shares.at(1), 0);
}

TEST(Training, LeavesOutTimesThatCannotBeTrusted) {
  v1::Timings timings = sampled(landscape(), 4);
  timings.mutable_trials(0)->set_time_ms(0);
  timings.mutable_trials(1)->set_time_ms(NAN);
  timings.mutable_trials(2)->set_disturbed(true);
  EXPECT_EQ(model::train({source_of(timings)}, {}).info().trials(), 1);
}

TEST(Retraining, PromotesOnlyWhatDoesNoWorseOnHeldOutGroups) {
  const std::vector<GroupSource> groups = problems(1, 12);
  const model::Retrained better = model::retrain(model::train(problems(50, 1, 1), {}), groups, {});
  EXPECT_TRUE(better.promote);
  EXPECT_THAT(better.model.info().verdict(), HasSubstr("on 4 held-out groups"));

  // Groups that are too small to be tested on, and that disagree with those that are.
  std::vector<GroupSource> poisoned = problems(1, 9);
  for (int n = 100; n < 400; ++n) poisoned.push_back(source_of(sampled(landscape(n), 4, 1)));
  const Model good = model::train(problems(500, 30), {});
  EXPECT_FALSE(model::retrain(good, poisoned, {}).promote);

  poisoned.push_back(source_of(sampled(landscape(1, "other"), 300)));
  const model::Retrained widened = model::retrain(good, poisoned, {});
  EXPECT_TRUE(widened.promote);
  EXPECT_EQ(first_pick_ms(widened.model, landscape(99)), first_pick_ms(good, landscape(99)));
  EXPECT_LT(first_pick_ms(widened.model, landscape(1, "other")), 1.2);
}

TEST(Evaluation, HoldsOutWhatItScores) {
  v1::EvaluateRequest request;
  const std::vector<GroupSource> groups = problems(1, 4);
  const v1::Evaluation by_problem = model::evaluate(request, groups, {});
  ASSERT_EQ(by_problem.curves(0).method(), "guided");
  ASSERT_EQ(by_problem.curves(2).method(), "random");
  EXPECT_GT(by_problem.curves(0).shares(0), 0.85);
  EXPECT_LT(by_problem.curves(2).shares(0), 0.6);
  request.set_hold_out(v1::Evaluation::KERNEL);
  EXPECT_LT(model::evaluate(request, groups, {}).curves(0).shares(0), 0.75);
  EXPECT_THROW(model::evaluate({}, problems(1, 1), {}), kernels::BadInput);
}

}  // namespace
}  // namespace shortlist::testing
