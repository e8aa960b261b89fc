// The app goes on working, whatever the daemon does.

#include <fstream>
#include <future>

#include "client/core/answer_cache.h"
#include "tests/client/app.h"
#include "tests/support/tasks.h"

namespace shortlist::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using Floats = std::vector<float>;

// Only so that a hang ends.
constexpr double kPatience = 300;
const TuneOptions kBackground{.background = true};

uint64_t stored_choices() {
  return client::Connection(client::find_endpoint()).get_status().choices();
}

TEST_F(App, RunsTheDefaultWithNoDaemonAndSaysWhy) {
  const Plan plan = Client().tune(queue(), axpy());
  EXPECT_EQ(plan.origin(), Origin::kDefault);
  EXPECT_EQ(plan.config().at("GROUP"), Value(8));
  EXPECT_FALSE(plan.time_ms());
  EXPECT_THAT(plan.notes(), Contains(HasSubstr("start shortlistd")));
  cl_mem y = buffer(Floats(100, 1));
  plan.launch({y, buffer(Floats(100, 1))}).wait();
  EXPECT_THAT(read(y, 100), Each(3));
  EXPECT_THAT(([&] { Client().tune(queue(), axpy(), {{"m", 1}}); }),
              Fails(Error::Code::kBadInput, "'m'"));
}

TEST_F(App, KeepsItsLastChoiceWhenTheDaemonFreezesOrDies) {
  const RunningDaemon daemon;
  const Client client;
  const Plan first = client.tune(queue(), axpy());
  for (const int signal : {SIGSTOP, SIGKILL}) {
    daemon.signal(signal);
    const Plan again = client.tune(queue(), axpy(), {}, {.force = true, .deadline_seconds = 0.2});
    EXPECT_EQ(again.origin(), Origin::kCached);
    EXPECT_EQ(again.config(), first.config());
    EXPECT_THAT(again.notes(), Contains(HasSubstr("not tuned")));
    EXPECT_EQ(client.tune(queue(), axpy(), {{"n", signal}}, kBackground).origin(),
              Origin::kDefault);
  }
}

TEST_F(App, SwapsInTheMeasuredChoiceOnceADaemonAppears) {
  Plan plan = [&] {
    // Neither the client nor the data has to last.
    const Floats data(100, 5);
    const Kernel kernel = Kernel(axpy()).with_fill("x", Bytes{data.data(), 100 * sizeof(float)});
    return Client().tune(queue(), kernel, {}, kBackground);
  }();
  EXPECT_EQ(plan.origin(), Origin::kDefault);
  EXPECT_FALSE(plan.wait_for_tuning(0.01));
  plan.set("alpha", 3);
  cl_mem x = buffer(Floats(100, 1));
  cl_mem y = buffer(Floats(100, 0));

  const RunningDaemon daemon;
  auto worker = std::async(std::launch::async, [&] {
    int launches = 0;
    for (; !plan.wait_for_tuning(0.002); ++launches) {
      // The spec does not vouch for configs that were not checked.
      EXPECT_NE(plan.origin(), Origin::kPredicted);
      plan.launch({y, x}).wait();
    }
    return launches;
  });
  ASSERT_TRUE(plan.wait_for_tuning(kPatience));
  const int launches = worker.get();
  EXPECT_EQ(plan.origin(), Origin::kMeasured);
  plan.launch({y, x}).wait();
  EXPECT_THAT(read(y, 100), Each(3 * (launches + 1)));
}

TEST(Answer, LetsGoOfTheAppsDataOnceItIsFinal) {
  client::Question question{.kernel = std::make_shared<client::Definition>()};
  const std::weak_ptr<const client::Definition> data = question.kernel;
  client::Answer answer(std::move(question), nullptr);
  answer.improve(std::make_shared<client::BuiltChoice>());
  EXPECT_FALSE(data.expired());
  answer.settle(answer.built());
  EXPECT_TRUE(data.expired());
}

bool is_tuning() {
  return std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/task"),
                             [](const auto& task) {
                               std::string name;
                               std::ifstream(task.path() / "comm") >> name;
                               return name == "shortlist-tuner";
                             });
}

TEST_F(App, StopsTuningBeforeExitDestroysAnything) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave_abruptly = [&] {
    // It runs after the library's own. A thread is listed for a moment after its end.
    std::atexit([] {
      for (int i = 0; i < 1000 && is_tuning(); ++i) usleep(10'000);
      _exit(is_tuning() ? 1 : 0);
    });
    const Plan plan = Client().tune(queue(), axpy(), {}, kBackground);
    remove_all(folder_.path());
    if (!is_tuning()) _exit(2);
    std::exit(3);
  };
  EXPECT_EXIT(leave_abruptly(), ::testing::ExitedWithCode(0), "");
}

TEST_F(App, TakesAStoredChoiceWithoutTuning) {
  const RunningDaemon daemon;
  Client().tune(queue(), axpy());
  const Plan plan = Client().tune(queue(), axpy(), {}, kBackground);
  ASSERT_TRUE(plan.wait_for_tuning(kPatience));
  EXPECT_EQ(plan.origin(), Origin::kCached);
}

TEST_F(App, MeasuresOnlyTheProblemsInRealUse) {
  const RunningDaemon daemon;
  const Client client;
  const Kernel vouched = axpy().all_configs_correct();
  const Plan first = client.tune(queue(), vouched, {{"n", 1000}}, kBackground);
  while (first.origin() != Origin::kMeasured) std::this_thread::yield();
  cl_mem x = buffer(Floats(1000, 1));
  cl_mem y = buffer(Floats(1000, 0));
  // More than the client remembers.
  for (int n = 1; n <= 300; ++n) {
    const Plan plan = client.tune(queue(), vouched, {{"n", n}}, kBackground);
    EXPECT_EQ(plan.origin(), Origin::kPredicted);
    EXPECT_EQ(plan.config(), first.config());
    EXPECT_FALSE(plan.time_ms());
    plan.launch({y, x});
  }
  EXPECT_EQ(read(y, 1).front(), 600);
  const Plan busy = client.tune(queue(), vouched, {{"n", 500}}, kBackground);
  while (busy.origin() != Origin::kMeasured) busy.launch({y, x}).wait();
  EXPECT_EQ(stored_choices(), 2);

  const Kernel plain = axpy();
  client.tune(queue(), plain);
  EXPECT_EQ(client.tune(queue(), plain, {{"n", 99}}, kBackground).origin(), Origin::kDefault);
}

TEST_F(App, RunsAnUncheckedConfigOnlyOnceThePromiseIsTested) {
  const RunningDaemon daemon;
  const Client client;
  const Kernel vouched = axpy().all_configs_correct().parameter("GROUP", {8, 16, 32});
  const Plan first = client.tune(queue(), vouched, {}, {.top_k = 1, .background = true});
  while (!first.wait_for_tuning(0.002)) EXPECT_NE(first.origin(), Origin::kPredicted);
  EXPECT_EQ(client.tune(queue(), vouched, {{"n", 1}}, kBackground).origin(), Origin::kDefault);

  // This verifies the rest of the space.
  ASSERT_TRUE(client.tune(queue(), vouched, {{"n", 2}}, kBackground).wait_for_tuning(kPatience));
  EXPECT_EQ(client.tune(queue(), vouched, {{"n", 3}}, kBackground).origin(), Origin::kPredicted);
}

TEST_F(App, ShowsDoubtsWhereverAChoiceComesFrom) {
  const RunningDaemon daemon;
  const Kernel kernel = Kernel::from_toml(kDisputedToml, kDisputedSource);
  const Client client;
  const auto expect_doubted = [](const Plan& plan, Origin origin) {
    ASSERT_TRUE(plan.wait_for_tuning(kPatience));
    EXPECT_EQ(plan.origin(), origin);
    EXPECT_THAT(plan.doubts(), Contains(HasSubstr("disagree")));
    for (const std::string& doubt : plan.doubts()) {
      EXPECT_THAT(plan.notes(), Contains(doubt).Times(1));
    }
  };
  expect_doubted(client.tune(queue(), kernel), Origin::kMeasured);
  expect_doubted(client.tune(queue(), kernel), Origin::kCached);
  expect_doubted(Client().tune(queue(), kernel), Origin::kCached);
  expect_doubted(Client().tune(queue(), kernel, {}, kBackground), Origin::kCached);
  expect_doubted(client.tune(queue(), kernel, {{"n", 32}}, kBackground), Origin::kMeasured);
}

TEST(AnswerCache, LendsNoDoubtedChoiceToAnotherProblem) {
  const std::string toml = "format = 1\nproblem.n = 1\nparameters.A = [1]";
  const auto answer = [](int n, bool is_doubted) {
    client::BuiltChoice built;
    *built.choice.mutable_problem() = kernels::to_proto(kernels::Problem{{"n", n}});
    *built.choice.mutable_config() = kernels::to_proto(kernels::Config{{"A", 1}});
    built.choice.set_time_ms(1);
    if (is_doubted) built.choice.add_doubts("the configs disagree");
    return std::make_shared<client::Answer>(std::make_shared<client::BuiltChoice>(built));
  };
  const std::vector answers{answer(10, true), answer(1000, false)};
  EXPECT_EQ(client::nearest_timed(answers, task_of(toml, {{"n", 10}})), answers[0]->built());
  EXPECT_EQ(client::nearest_timed(answers, task_of(toml, {{"n", 11}})), answers[1]->built());
}

TEST_F(App, KeepsTheDefaultIfTuningFails) {
  const RunningDaemon daemon;
  const Plan plan = Client().tune(queue(), axpy(), {}, {.strategy = "psychic", .background = true});
  ASSERT_TRUE(plan.wait_for_tuning(kPatience));
  EXPECT_EQ(plan.origin(), Origin::kDefault);
  EXPECT_THAT(plan.notes(), Contains(HasSubstr("psychic")));
}

}  // namespace
}  // namespace shortlist::testing
