#include <cstring>

#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "tests/kernels/spec/spec_text.h"

namespace shortlist::kernels {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kSort = R"toml([problem]
stages = 3
[parameters]
GROUP = [2, 4]
[let]
stride = "1 << step"
[arguments]
keys = { type = "int", size = "1 << stages", access = "in_out" }
k = { type = "int", value = "2 << stage" }
j = { type = "int", value = "stride" }
[[launch]]
for = { stage = "range(stages)", step = "range(stage, -1, -1)" }
kernel = "merge"
global = "8 * stride"
local = "GROUP"
)toml";

constexpr const char* kStencil = R"toml([problem]
steps = { default = 2, min = 0 }
[parameters]
GROUP = [2, 4]
[arguments]
u = { type = "float", size = 300, access = "in_out" }
v = { type = "float", size = 300, access = "scratch" }
[[launch]]
for = { t = "range(steps)" }
swap = ["u", "v"]
kernel = "step"
global = 300
)toml";

const Config kTwo{{"GROUP", 2}};

// The int that each launch takes at this position.
std::vector<int> scalars(const v1::Plan& plan, int position) {
  std::vector<int> all;
  for (const v1::PlanLaunch& launch : plan.launches()) {
    const std::string& bytes = plan.arguments(static_cast<int>(launch.arguments(position))).value();
    std::memcpy(&all.emplace_back(), bytes.data(), sizeof(int));
  }
  return all;
}

std::vector<std::string> stencil_calls(const std::string& toml, int steps) {
  return calls(make_plan(task_of(toml, {{"steps", steps}}), kTwo));
}

TEST(Loops, GiveEachLaunchItsCounters) {
  const Task task = task_of(kSort);
  EXPECT_EQ(task.spec().name(), "merge");
  const v1::Plan plan = make_plan(task, kTwo);
  EXPECT_THAT(scalars(plan, 1), ElementsAre(2, 4, 4, 8, 8, 8));
  EXPECT_THAT(scalars(plan, 2), ElementsAre(1, 2, 1, 4, 2, 1));
  EXPECT_THAT(plan.launches(3).global(), ElementsAre(32));
  EXPECT_EQ(calls(plan)[2], "merge(keys, k[1], j[0])");
  EXPECT_EQ(plan.arguments_size(), 7);
  const Shape shape = task.shape(task.point(kTwo));
  EXPECT_EQ(shape.launches, 6);
  EXPECT_EQ(shape.global[0], 8);
  EXPECT_EQ(shape.local[0], 2);
}

TEST(Loops, MayHoldSeveralLaunchesAndLoops) {
  const std::string toml =
      edited(kSort, R"x(for = { stage = "range(stages)", step = "range(stage, -1, -1)" })x", R"toml(
    for = { stage = "range(stages)" }
    [[launch.launch]]
    kernel = "start"
    global = 1
    arguments = ["k"]
    [[launch.launch]]
    for = { step = "range(stage, -1, -1)" }
    when = "stride >= GROUP")toml");
  EXPECT_THAT(calls(make_plan(task_of(toml), kTwo)),
              ElementsAre("start(k[0])", "start(k[1])", "merge(keys, k[1], j[0])", "start(k[2])",
                          "merge(keys, k[2], j[1])", "merge(keys, k[2], j[0])"));
  EXPECT_EQ(make_plan(task_of(toml), {{"GROUP", 4}}).launches_size(), 4);
}

TEST(Loops, LeaveTheResultInTheAppsBufferAfterAnyNumberOfSwaps) {
  EXPECT_THAT(stencil_calls(kStencil, 2), ElementsAre("step(u, v)", "step(v, u)"));
  EXPECT_THAT(stencil_calls(kStencil, 3),
              ElementsAre("step(u, v)", "step(v, u)", "step(u, v)",
                          "shortlist_copy_uint(u, v, shortlist_count[0])"));
  EXPECT_THAT(make_plan(task_of(kStencil), kTwo).program().source(), Not(HasSubstr("copy")));
  const Task odd = task_of(kStencil, {{"steps", 3}});
  EXPECT_EQ(odd.shape(odd.point(kTwo)).launches, 4);
  EXPECT_THAT(refusal_of([] { stencil_calls(kStencil, 0); }), HasSubstr("nothing would run"));

  EXPECT_THAT(stencil_calls(edited(kStencil, "scratch", "out"), 1), ElementsAre("step(u, v)"));
  EXPECT_THAT(stencil_calls(std::string(kStencil) + "when = 't != 1'", 3),
              ElementsAre("step(u, v)", "step(v, u)"));
}

TEST(Loops, RotateThreeBuffersByTwoSwaps) {
  const std::string toml =
      edited(edited(kStencil, R"(["u", "v"])", R"([["old", "u"], ["u", "v"]])"), "u = {",
             "old = { type = 'float', size = 300, access = 'in_out' }\nu = {");
  EXPECT_THAT(stencil_calls(toml, 2),
              ElementsAre("step(old, u, v)", "step(u, v, old)", HasSubstr("copy_uint(u, old,"),
                          HasSubstr("copy_uint(old, v,")));
}

TEST(Loops, LaterLaunchesAndTheCheckFollowTheSwaps) {
  const std::string toml = edited(kStencil, "in_out", "scratch") + R"(
    [[launch]]
    kernel = "last"
    global = 1
    [check]
    launch = [{ kernel = "look", global = 1 }])";
  EXPECT_THAT(stencil_calls(toml, 1), ElementsAre("step(u, v)", "last(v, u)"));
  EXPECT_THAT(calls(make_check_plan(task_of(toml, {{"steps", 1}}), kTwo).value()),
              ElementsAre("look(v, u)"));
}

TEST(Loops, MeetTheDevicesLimitsInEveryRoundThatRuns) {
  const std::string toml = edited(kSort, R"(local = "GROUP")", R"(local = "GROUP * stride")");
  const v1::Device device = device_with_groups_of(8);
  const Task task = task_of(toml, {}, device);
  EXPECT_TRUE(task.is_valid(kTwo));
  EXPECT_FALSE(task.is_valid({{"GROUP", 4}}));
  EXPECT_EQ(Space(task).size(), 1);
  EXPECT_EQ(Space(task_of(toml + "when = 'step < 2'", {}, device)).size(), 2);
  EXPECT_EQ(Space(task_of(kSort, {}, device_with_groups_of(2))).size(), 1);

  v1::Device small = device;
  small.set_local_memory_bytes(32);
  const Task local =
      task_of(edited(kSort, "k = {", "tile = { type = 'int', local = 'GROUP * stride' }\nk = {"),
              {}, small);
  EXPECT_EQ(Space(local).size(), 1);
  const v1::Plan plan = make_plan(local, kTwo);
  EXPECT_EQ(plan.arguments(static_cast<int>(plan.launches(3).arguments(1))).size_bytes(), 32);
}

TEST(Loops, PastTheLimitAreRefused) {
  EXPECT_EQ(stencil_calls(kStencil, 4096).size(), 4096);
  const auto refusal = [](const std::string& toml, int steps) {
    return refusal_of([&] { default_config(task_of(toml, {{"steps", steps}})); });
  };
  EXPECT_THAT(refusal(kStencil, 4097), HasSubstr("over 4096 launches"));
  EXPECT_THAT(refusal(kStencil, 2'000'000'000), HasSubstr("the loop over 't'"));
  const std::string idle =
      edited(kStencil, "{ t =", "{ r = 'range(steps)', s = 'range(steps)', t =") + "when = 't < 0'";
  EXPECT_THAT(refusal(idle, 10'000), HasSubstr("steps to unroll"));
  const Task task =
      task_of(edited(kStencil, "range(steps)", "range(steps // GROUP)"), {{"steps", 10'000}});
  EXPECT_EQ(default_config(task).config.at("GROUP"), Value(4));
}

TEST(Loops, AMistakeIsRefusedWithItsLine) {
  const auto says = [](const char* place, const char* words) {
    return AllOf(HasSubstr(place), HasSubstr(words));
  };
  const char* outside = "is a loop's counter";
  EXPECT_THAT(refusal_of_edit(kSort, "[let]", "[define]"), says("spec:6", outside));
  EXPECT_THAT(refusal_of_edit(kSort, "1 << stages", "1 << stage"), says("spec:8", outside));
  EXPECT_THAT(refusal_of_edit(kSort, "range(stages)", "range(stride)"), says("spec:12", outside));
  EXPECT_THAT(refusal_of_edit(kSort, "[problem]", "conditions = ['stride < 4']\n[problem]"),
              says("spec:1", outside));
  EXPECT_THAT(refusal_of_edit(kStencil, "300, access = \"scratch", "'t', access = \"scratch"),
              says("spec:7", outside));
  EXPECT_THAT(
      refusal_of_edit(kSort, "[[launch]]", "[[launch]]\nkernel = 'first'\nglobal = 1\n[[launch]]"),
      says("spec:12", "in no loop over 'stage', which its argument 'k'"));
  EXPECT_THAT(refusal_of_edit(kStencil, "t = \"", "steps = \""), HasSubstr("already taken"));
  EXPECT_THAT(refusal_of_edit(kStencil, R"x({ t = "range(steps)" })x", "'t in range(steps)'"),
              says("spec:9", "such as { step ="));
  EXPECT_THAT(refusal_of_edit(kStencil, "for =", "# for ="), says("spec:10", "needs a `for`"));
  EXPECT_THAT(refusal_of_edit(kStencil, "\"v\"]", "\"w\"]"),
              says("spec:10", "unknown argument 'w'"));
  EXPECT_THAT(refusal_of_edit(kStencil, ", \"v\"]", "]"), says("spec:10", "two buffers"));
  EXPECT_THAT(refusal_of_edit(kStencil, "in_out", "in"), says("spec:6", "overwrite an input"));
  EXPECT_THAT(
      refusal_of([] { default_config(task_of(edited(kStencil, "range(steps)", "steps"))); }),
      HasSubstr("such as range(2)"));
}

}  // namespace
}  // namespace shortlist::kernels
