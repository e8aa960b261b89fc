// Values and defaults that depend on the problem and the device.

#include "kernels/space/space.h"
#include "tests/kernels/spec/spec_text.h"

namespace shortlist::kernels {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kSpec = R"toml([problem]
n = 12
[let]
most = "device.max_work_group_size"
[parameters]
TILE = { values = "[d for d in range(2, 9) if n % d == 0]", default = "n // 3" }
GROUP = "[2**i for i in range(6) if 2**i <= most]"
UNROLL = { values = "[i for i in range(1, 3)]", default = 2 }
[[launch]]
kernel = "k"
global = "n"
)toml";

TEST(ParameterValues, FollowTheProblemAndTheDevice) {
  const Task task = task_of(kSpec, {}, device_with_groups_of(4));
  EXPECT_THAT(task.axes()[0].values, ElementsAre(2, 3, 4, 6));
  EXPECT_THAT(task.axes()[1].values, ElementsAre(1, 2, 4));
  EXPECT_EQ(to_string(default_config(task).config), "GROUP=1,TILE=4,UNROLL=2");
  EXPECT_EQ(default_config(task).note, "");
  EXPECT_FALSE(task.is_valid({{"TILE", 5}, {"GROUP", 1}, {"UNROLL", 1}}));

  const Task other = task_of(kSpec, {{"n", 35}}, device_with_groups_of(16));
  EXPECT_EQ(Space(other).size(), 2 * 5 * 2);
  EXPECT_EQ(default_config(other).config.at("TILE"), Value(7));
  EXPECT_THAT(default_config(other).note, HasSubstr("no default among the values of TILE"));
}

TEST(ParameterValues, ThatUseNoNameAreStoredAsAList) {
  const v1::Parameter unroll = task_of(kSpec).spec().variants(0).parameters(2);
  EXPECT_EQ(
      unroll.ShortDebugString(),
      R"(name: "UNROLL" values { integer: 1 } values { integer: 2 } default_value { integer: 2 })");
  const Task words = task_of(
      edited(kSpec, R"("[i for i in range(1, 3)]", default = 2)", R"(["m", "n"], default = "n")"));
  EXPECT_EQ(default_config(words).config.at("UNROLL"), Value("n"));
  EXPECT_EQ(default_config(task_of(edited(kSpec, "default = 2", "default = 'n // 12'")))
                .config.at("UNROLL"),
            Value(1));
}

TEST(ParameterValues, WithNoDeviceItsLimitsRuleNothingOut) {
  EXPECT_EQ(count_space(task_of(kSpec)).valid, "48");
  const std::string toml =
      edited(kSpec, "[2**i for i in range(6) if 2**i <= most]", "[most // 2, most]");
  const Task unknown = task_of(toml);
  EXPECT_THAT(refusal_of([&] { count_space(unknown); }),
              AllOf(HasSubstr("the values of GROUP depend on the device"), HasSubstr("getattr")));
  EXPECT_THAT(refusal_of([&] { default_config(unknown); }), HasSubstr("depend on the device"));
  EXPECT_THAT(task_of(toml, {}, device_with_groups_of(64)).axes()[1].values, ElementsAre(32, 64));
}

TEST(ParameterValues, AnEmptyListRulesOutOnlyItsVariant) {
  const Task prime = task_of(kSpec, {{"n", 11}});
  EXPECT_EQ(count_space(prime).cartesian, "0");
  EXPECT_THAT(refusal_of([&] { default_config(prime); }),
              HasSubstr("empty list of values for TILE"));
  const Task task = task_of(
      std::string(kSpec) + "[variant.tiled]\n[variant.plain]\nparameters.TILE = [1]", {{"n", 11}});
  EXPECT_EQ(default_config(task).config.at("variant"), Value("plain"));
  EXPECT_EQ(Space(task).size(), 12);
}

TEST(ParameterValues, AMistakeIsRefusedWithItsLine) {
  EXPECT_THAT(refusal_of_edit(kSpec, "<= most", "<= mots"),
              AllOf(HasSubstr("spec:7"), HasSubstr("'most'?")));
  EXPECT_THAT(refusal_of_edit(kSpec, "<= most", "<= TILE"),
              AllOf(HasSubstr("spec:7"), HasSubstr("use a condition")));
  EXPECT_THAT(refusal_of_edit(kSpec, "[d for d in range(2, 9) if n % d == 0]", "n + 1"),
              AllOf(HasSubstr("spec:6"), HasSubstr("must be a list")));
  EXPECT_THAT(refusal_of_edit(kSpec, "n // 3", "[n]"), HasSubstr("must be one value"));
}

}  // namespace
}  // namespace shortlist::kernels
