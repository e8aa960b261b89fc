#include "kernels/space/space.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "kernels/base/error.h"
#include "tests/support/tasks.h"

namespace shortlist::kernels {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using testing::task_of;
using ::testing::ThrowsMessage;

std::set<Config> configs_of(const Space& space) {
  std::set<Config> configs;
  for (size_t i = 0; i < space.size(); ++i) configs.insert(space.config(i));
  EXPECT_EQ(configs.size(), space.size());
  return configs;
}

Task wide_task(const std::string& conditions) {
  std::string toml = "conditions = [" + conditions + "]\n[parameters]\n";
  for (const char name : std::string("ABCDEFGHIJKL"))
    toml += name + std::string(" = 'range(100)'\n");
  return task_of(toml);
}

TEST(Space, IsEveryValidConfigOnce) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const auto name = [&] { return "ABCD"[random() % 4]; };
    const Task task = task_of(fmt::format(
        "conditions = ['{} * {} <= {}', '{} % {} != 1 or {} == 0', '{} <= {} and n > 0']\n"
        "[problem]\nn = 1\n[parameters]\nA = 'range(5)'\nB = 'range(5)'\nC = 'range(5)'\n"
        "D = 'range(5)'",
        name(), name(), random() % 12, name(), "2", name(), name(), name()));
    std::set<Config> expected;
    for (int i = 0; i < 625; ++i) {
      const Config config{{"A", i % 5}, {"B", i / 5 % 5}, {"C", i / 25 % 5}, {"D", i / 125}};
      if (task.is_valid(config)) expected.insert(config);
    }
    EXPECT_EQ(configs_of(Space(task)), expected);
    EXPECT_EQ(count_space(task).valid, std::to_string(expected.size()));
  }
}

TEST(Space, SamplesWhatIsTooLargeAndStillCountsIt) {
  const Task task = wide_task("'A < B'");
  const Space space(task, {.sample_size = 500});
  EXPECT_FALSE(space.is_complete());
  EXPECT_EQ(configs_of(space).size(), 500);
  EXPECT_EQ(configs_of(space), configs_of(Space(task, {.sample_size = 500})));
  const SpaceCount count = count_space(task);
  EXPECT_EQ(count.cartesian, "1" + std::string(24, '0'));
  EXPECT_EQ(count.valid, "495" + std::string(21, '0'));
  EXPECT_TRUE(count.exact);
}

TEST(Space, FindsConfigsThatAreFarTooRareToDraw) {
  // About one in 10^16 is valid.
  const Task task = wide_task("'A + B + C + D + E + F + G + H + I + J + K + L == 1168'");
  const std::set<Config> configs = configs_of(Space(task, {.sample_size = 200}));
  EXPECT_GE(configs.size(), 100);
  for (const Config& config : configs) EXPECT_TRUE(task.is_valid(config));
}

TEST(Space, NamesWhatLeavesNothing) {
  const auto refusal = [](const std::string& conditions) {
    return
        [=] { Space(task_of("conditions = [" + conditions + "]\n[parameters]\nA = [1, 2, 4]")); };
  };
  EXPECT_THAT(refusal("'A > 0', 'A % 3 == 0', 'A < 9'"),
              ThrowsMessage<BadInput>(HasSubstr("`A % 3 == 0` leaves nothing")));
  EXPECT_THAT(refusal("'A > 2', 'A < 2'"),
              ThrowsMessage<BadInput>(HasSubstr("`A < 2`, with the conditions before it,")));
  EXPECT_THAT(refusal("'1 // (A - A)'"), ThrowsMessage<BadInput>(HasSubstr("by zero")));
  EXPECT_THAT(refusal("'1 > 2'"), ThrowsMessage<BadInput>(HasSubstr("`1 > 2`")));
}

TEST(Space, KeepsToTheDevicesLimits) {
  v1::Device device;
  device.set_name("Card");
  device.set_local_memory_bytes(1024);
  const std::string toml = "[parameters]\nA = [512, 128, 256]\n[hints]\nlocal_bytes = '4 * A'";
  EXPECT_EQ(Space(task_of(toml)).size(), 3);
  EXPECT_EQ(Space(task_of(toml, {}, device)).size(), 2);
  EXPECT_THAT(default_config(task_of(toml, {}, device)).note, HasSubstr("1024 bytes of local"));
}

TEST(DefaultConfig, IsTheNearestValidOne) {
  const std::string parameters =
      "[parameters]\nA = { values = 'range(9)', default = 6 }\nB = [3, 1]\nC = [7, 8]";
  EXPECT_EQ(default_config(task_of(parameters)).note, "");
  const DefaultConfig moved = default_config(task_of("conditions = ['A + B < 7']\n" + parameters));
  EXPECT_EQ(moved.config, (Config{{"A", 3}, {"B", 3}, {"C", 7}}));
  EXPECT_THAT(moved.note, AllOf(HasSubstr("A + B < 7"), HasSubstr("A=3")));
}

TEST(Neighbours, DifferInOneParameterAndAreValid) {
  const Task task = task_of("conditions = ['A != B']\n[parameters]\nA = [1, 2, 3]\nB = [1, 2]");
  EXPECT_THAT(neighbours(task, {{"A", 1}, {"B", 2}}),
              ::testing::ElementsAre(Config{{"A", 3}, {"B", 2}}));
}

}  // namespace
}  // namespace shortlist::kernels
