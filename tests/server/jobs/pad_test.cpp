#include "server/jobs/pad.h"

#include <gmock/gmock.h>

#include "tests/support/tasks.h"

namespace shortlist::server {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

v1::PadAdvice::Routine routine(int size, const std::function<double(int64_t)>& time_ms) {
  const kernels::Task task =
      testing::task_of("[problem]\nn = 1\nld = { default = 'n', pad = true }", {{"n", size}});
  return measure_paddings(task, {[](const auto& /*problem*/) { return kernels::Config(); },
                                 [&](const auto& problem, auto /*configs*/) {
                                   return time_ms(problem.at("ld").integer());
                                 }});
}

TEST(Padding, AddsNoMemoryForAGainWithinTheNoise) {
  const v1::PadAdvice advice =
      advise({routine(1001, [](auto ld) { return ld == 1001 ? 1.01 : 1; })});
  EXPECT_EQ(advice.padding(), 1);
  EXPECT_THAT(advice.warnings(), IsEmpty());
}

TEST(Padding, StepsOffACliffAndFlagsItOnce) {
  const v1::PadAdvice advice =
      advise({routine(4096, [](auto ld) { return ld == 4096 ? 7.0 : 1; })});
  EXPECT_EQ(advice.padding(), 48);
  EXPECT_EQ(advice.routines(0).advised().leading_dimensions().at("ld"), 4128);
  EXPECT_THAT(advice.warnings(), ElementsAre(HasSubstr("cliff at ld=4096: it takes 7.0 times")));
}

TEST(Padding, CompromisesOnTheLeastWorstLoss) {
  const auto liking = [](int64_t best) {
    return [best](int64_t ld) { return ld == best ? 1 : ld == 1040 ? 1.2 : 1.4; };
  };
  const v1::PadAdvice advice = advise({routine(1001, liking(1008)), routine(1001, liking(1024))});
  EXPECT_EQ(advice.padding(), 80);
  EXPECT_NEAR(advice.routines(1).advised().loss(), 0.2, 1e-9);
  EXPECT_THAT(advice.warnings(),
              ElementsAre(HasSubstr("no padding suits"), HasSubstr("loses 20%")));
}

}  // namespace
}  // namespace shortlist::server
