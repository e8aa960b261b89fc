#include "shortlist/c.h"
#include "tests/client/app.h"

namespace shortlist::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Programs that were built against a release depend on these.
static_assert(sizeof(shortlist_options) == 72 && offsetof(shortlist_options, strategy) == 64);

constexpr const char* kToml = R"(
  format = 1
  problem.n = 8
  parameters.SIGN = [-1, 1]
  launch = [{ kernel = "add", global = "n" }]
  [arguments]
  x = { type = "float", size = "n", access = "in_out" }
  step = { type = "float", value = 1 })";
constexpr const char* kSource =
    "kernel void add(global float* x, float step) { x[get_global_id(0)] += SIGN * step; }";

TEST_F(App, TunesAndLaunchesFromC) {
  const RunningDaemon daemon;
  shortlist_client* client = nullptr;
  shortlist_kernel* kernel = nullptr;
  shortlist_plan* plan = nullptr;
  const std::array<float, 2> before{1, 2};
  const std::array<float, 2> after{2, 3};
  ASSERT_EQ(shortlist_client_create(nullptr, &client), SHORTLIST_OK);
  ASSERT_EQ(shortlist_kernel_from_text(kToml, kSource, &kernel), SHORTLIST_OK);
  ASSERT_EQ(shortlist_kernel_set_fill(kernel, "x", sizeof before, before.data()), SHORTLIST_OK);
  ASSERT_EQ(shortlist_kernel_set_expected(kernel, "x", sizeof after, after.data()), SHORTLIST_OK);

  EXPECT_EQ(shortlist_tune(client, queue(), kernel, "n 2", nullptr, &plan), SHORTLIST_BAD_INPUT);
  EXPECT_THAT(shortlist_last_error(), HasSubstr("KEY=VALUE"));
  EXPECT_EQ(shortlist_tune(client, queue(), nullptr, "", nullptr, &plan), SHORTLIST_BAD_INPUT);
  shortlist_options options{};
  EXPECT_EQ(shortlist_tune(client, queue(), kernel, "n=2", &options, &plan), SHORTLIST_BAD_INPUT);
  EXPECT_THAT(shortlist_last_error(), HasSubstr("SHORTLIST_OPTIONS_INIT"));
  EXPECT_EQ(plan, nullptr);

  options = SHORTLIST_OPTIONS_INIT;
  options.flags = SHORTLIST_LEAST_ENERGY;
  EXPECT_EQ(shortlist_tune(client, queue(), kernel, "n=2", &options, &plan), SHORTLIST_BAD_INPUT);
  EXPECT_THAT(shortlist_last_error(), HasSubstr("energy of"));
  options.flags = SHORTLIST_COLD_CACHE;
  ASSERT_EQ(shortlist_tune(client, queue(), kernel, "n=2", &options, &plan), SHORTLIST_OK);
  shortlist_plan_release(plan);

  // The cold choice does not answer this.
  options.flags = SHORTLIST_BACKGROUND;
  ASSERT_EQ(shortlist_tune(client, queue(), kernel, "n=2", &options, &plan), SHORTLIST_OK);
  shortlist_kernel_release(kernel);
  shortlist_client_release(client);
  ASSERT_EQ(shortlist_plan_wait_for_tuning(plan, 300), SHORTLIST_OK);
  EXPECT_EQ(shortlist_plan_origin(plan), SHORTLIST_MEASURED);
  EXPECT_GT(shortlist_plan_time_ms(plan), 0);
  std::array<char, 5> text{};
  EXPECT_EQ(shortlist_plan_config(plan, text.data(), text.size()), std::string("SIGN=1").size());
  EXPECT_STREQ(text.data(), "SIGN");
  EXPECT_EQ(shortlist_plan_doubts(plan, nullptr, 0), 0);

  const float step = 5;
  cl_mem x = buffer({1, 2});
  cl_event event = nullptr;
  EXPECT_EQ(shortlist_plan_set(plan, "step", sizeof step, &step), SHORTLIST_OK);
  EXPECT_EQ(shortlist_plan_launch(plan, 1, nullptr, 0, nullptr, &event), SHORTLIST_BAD_INPUT);
  ASSERT_EQ(shortlist_plan_launch(plan, 1, &x, 0, nullptr, &event), SHORTLIST_OK);
  Event(event).wait();
  EXPECT_THAT(read(x, 2), ElementsAre(6, 7));
  shortlist_plan_release(plan);
}

TEST_F(App, ShowsDoubtsInC) {
  const RunningDaemon daemon;
  shortlist_client* client = nullptr;
  shortlist_kernel* kernel = nullptr;
  shortlist_plan* plan = nullptr;
  ASSERT_EQ(shortlist_client_create(nullptr, &client), SHORTLIST_OK);
  ASSERT_EQ(shortlist_kernel_from_text(kDisputedToml, kDisputedSource, &kernel), SHORTLIST_OK);
  ASSERT_EQ(shortlist_tune(client, queue(), kernel, nullptr, nullptr, &plan), SHORTLIST_OK);
  for (const auto read_text : {shortlist_plan_doubts, shortlist_plan_notes}) {
    std::string text(read_text(plan, nullptr, 0), ' ');
    read_text(plan, text.data(), text.size() + 1);
    EXPECT_THAT(text, HasSubstr("disagree"));
  }
  shortlist_plan_release(plan);
  shortlist_kernel_release(kernel);
  shortlist_client_release(client);
}

}  // namespace
}  // namespace shortlist::testing
