#include "server/measure/interference_detector.h"

#include <gmock/gmock.h>

#include <string>

namespace shortlist::server {
namespace {

v1::Trial timed(double median_ms, double least_ms) {
  v1::Trial trial;
  trial.set_time_ms(median_ms);
  for (const double time_ms : {least_ms, median_ms, median_ms}) trial.add_times_ms(time_ms);
  return trial;
}

TEST(InterferenceDetector, MarksAWideSpread) {
  EXPECT_TRUE(InterferenceDetector(/*is_cpu=*/false).is_wide({}, timed(2, 1)));
  EXPECT_FALSE(InterferenceDetector(/*is_cpu=*/false).is_wide({}, timed(1.05, 1)));
}

TEST(InterferenceDetector, AllowsForTheHostBetweenShortLaunches) {
  v1::Plan plan;
  plan.add_launches();
  EXPECT_TRUE(InterferenceDetector(/*is_cpu=*/false).is_wide(plan, timed(0.019, 0.0095)));
  plan.add_launches();
  EXPECT_FALSE(InterferenceDetector(/*is_cpu=*/false).is_wide(plan, timed(0.019, 0.0095)));
}

TEST(InterferenceDetector, IsLongEnoughToFeelOtherWork) {
  InterferenceDetector control(/*is_cpu=*/false);
  std::string timed_last;
  const auto finish = [&](const std::string& name, double time_ms) {
    v1::Plan plan;
    plan.mutable_program()->set_id(name);
    control.is_disturbed(plan, timed(time_ms, time_ms), [&](const v1::Plan& chosen) {
      timed_last = chosen.program().id();
      return timed_last == "first" ? 0.1 : 4;
    });
  };
  finish("first", 0.1);
  finish("fitting", 4);
  finish("endless", 900);
  timed_last.clear();
  while (timed_last.empty()) finish("fast", 0.01);
  EXPECT_EQ(timed_last, "fitting");
}

TEST(InterferenceDetector, MarksTrialsWhileItDrifts) {
  InterferenceDetector control(/*is_cpu=*/false);
  // So short that the control is due again at once.
  const double usual_ms = 1e-9;
  const auto is_disturbed = [&](double control_ms) {
    return control.is_disturbed({}, timed(usual_ms, usual_ms),
                                [&](const v1::Plan&) { return control_ms; });
  };
  EXPECT_FALSE(is_disturbed(usual_ms));
  EXPECT_FALSE(control.take_disturbed_since());
  EXPECT_TRUE(is_disturbed(1));
  EXPECT_TRUE(control.take_disturbed_since());
  EXPECT_FALSE(is_disturbed(usual_ms));
}

}  // namespace
}  // namespace shortlist::server
