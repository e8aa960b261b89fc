// Fills from other buffers, masks, and set-up and checking kernels.

#include <fmt/core.h>

#include "kernels/program/plan.h"
#include "tests/kernels/spec/spec_text.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::kernels {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kSort = R"toml(tested_drivers = ["3.1", "550."]
[problem]
n = 100
[parameters]
GROUP = [8, 16]
[arguments]
keys = { type = "int", size = "n", value = "i", then = "shuffle" }
copy = { type = "int", size = "n", copy_of = "keys" }
[arguments.out]
type = "int"
size = "n"
access = "out"
compare = "i % 10 < 7"
expected = { copy_of = "keys", then = "sort" }
[[launch]]
kernel = "sort"
global = "n"
)toml";

constexpr const char* kSum = R"toml([problem]
n = 64
[parameters]
GROUP = [8, 16]
UNROLL = [1, 2]
[define]
STEP = "'(UNROLL+1)'"
[arguments]
x = { type = "float", size = "n" }
[variant.tree.arguments]
partial = { type = "float", size = "n // GROUP", access = "scratch" }
count = { type = "int", value = "n // GROUP" }
[[variant.tree.launch]]
kernel = "sum"
global = "n"
[setup]
arguments.seed = { type = "int", value = 7 }
launch = [{ kernel = "make", global = "n" }]
[check]
arguments.total = { type = "float", size = 1, access = "out" }
launch = [{ kernel = "add", global = 1, arguments = ["total", "partial", "count"] }]
)toml";

const Config kTree{{"variant", "tree"}, {"GROUP", 16}, {"UNROLL", 2}};

TEST(Fills, MayComeFromOtherBuffers) {
  const v1::Spec spec = task_of(kSort).spec();
  EXPECT_THAT(spec.tested_drivers(), ElementsAre("3.1", "550."));
  EXPECT_EQ(spec.arguments(0).fill().transform(), v1::Fill::SHUFFLE);
  EXPECT_EQ(spec.arguments(1).fill().copy_of(), "keys");
  EXPECT_EQ(spec.arguments(2).expected().copy_of(), "keys");
  EXPECT_EQ(spec.arguments(2).expected().transform(), v1::Fill::SORT);
  EXPECT_EQ(spec.arguments(2).compare(), "i % 10 < 7");
  const Task sums =
      task_of(edited(kSort, R"(value = "i", then = "shuffle")", R"(then = "prefix_sum")"));
  EXPECT_EQ(sums.spec().arguments(0).fill().transform(), v1::Fill::PREFIX_SUM);
}

TEST(Fills, AMistakeIsRefusedWithItsLine) {
  EXPECT_THAT(refusal_of_edit(kSort, R"(copy_of = "keys")", R"(copy_of = "kyes")"),
              AllOf(HasSubstr("spec:8"), HasSubstr("'keys'?")));
  EXPECT_THAT(refusal_of_edit(kSort, R"(value = "i")", R"(copy_of = "copy")"),
              AllOf(HasSubstr("spec:7"), HasSubstr("a copy of itself")));
  EXPECT_THAT(refusal_of_edit(kSort, "\"shuffle\"", "\"shufle\""), HasSubstr("'shuffle'?"));
  EXPECT_THAT(refusal_of_edit(kSort, R"(copy_of = "keys", then)", "then"),
              HasSubstr("nothing to work on"));
  EXPECT_THAT(refusal_of_edit(kSort, R"(size = "n", value)", "value"), HasSubstr("only a buffer"));
  EXPECT_THAT(refusal_of_edit(kSort, "i % 10", "i % GROUP"),
              AllOf(HasSubstr("spec:13"), HasSubstr("depends on the config")));
  EXPECT_THAT(refusal_of_edit(kSort, R"(then = "shuffle")", "compare = false"),
              HasSubstr("out or in_out"));
}

TEST(Check, TakesTheVariantsArgumentsAndItsOwn) {
  const Task task = task_of(kSum);
  EXPECT_THAT(calls(make_setup_plan(task, kTree).value()), ElementsAre("make(x, seed)"));
  EXPECT_THAT(calls(make_plan(task, kTree)), ElementsAre("sum(x, partial, count)"));
  const v1::Plan check = make_check_plan(task, kTree).value();
  EXPECT_THAT(calls(check), ElementsAre("add(total, partial, count)"));
  EXPECT_EQ(check.arguments(1).size_bytes(), 16);
  EXPECT_EQ(check.program().build_options(), make_plan(task, kTree).program().build_options());
  ASSERT_EQ(check_memories(task).size(), 1);
  EXPECT_EQ(check_memories(task)[0].layout.name(), "total");
  EXPECT_EQ(memories(task).size(), 1);
  EXPECT_FALSE(make_check_plan(task_of(kSort), {{"GROUP", 8}}));
  EXPECT_FALSE(make_setup_plan(task_of(kSort), {{"GROUP", 8}}));

  EXPECT_THAT(refusal_of_edit(kSum, "size = 1", "size = 'GROUP'"),
              HasSubstr("depends on the config"));
  EXPECT_THAT(refusal_of_edit(kSum, "arguments.total", "arguments.partial"),
              HasSubstr("already taken"));
}

TEST(Check, MayHaveLaunchesForOneVariant) {
  const std::string toml = std::string(kSum) + R"(
    [variant.serial]
    launch = [{ kernel = "one", global = 1 }])";
  EXPECT_THAT(refusal_of([&] { task_of(toml); }), HasSubstr("unknown argument 'partial'"));
  const Task task = task_of(edited(toml, R"("count"] })", R"("count"], when = "variant == 'tree'" },
    { kernel = "take", global = 1, when = "variant == 'serial'" })"));
  Config serial = kTree;
  serial["variant"] = "serial";
  EXPECT_THAT(calls(make_check_plan(task, serial).value()), ElementsAre("take(x, total)"));
}

TEST(Check, WithItsOwnSourceGetsOnlyTheMacrosThatItMentions) {
  testing::TemporaryFolder folder;
  const auto options = [&](const std::string& header) {
    folder.write("check.h", header);
    const auto file = folder.write("check.cl", "#include \"check.h\"\n");
    const std::string own = fmt::format("[check]\nsource = '{}'", file.string());
    return make_check_plan(task_of(edited(kSum, "[check]", own)), kTree)
        .value()
        .program()
        .build_options();
  };
  EXPECT_EQ(options("int GROUPS; // GROUP\n"), "");
  EXPECT_EQ(options("int a = GROUP;\n"), "-DGROUP=16");
  EXPECT_EQ(options("int a = STEP;\n"), "-DUNROLL=2 -DSTEP=(UNROLL+1)");
  EXPECT_THAT(options("#define A GRO##UP\n"), HasSubstr("-DGROUP=16"));
}

TEST(Check, FollowsAReferenceThatDoesNotWriteItsOutputs) {
  const std::string toml = std::string(kSum) + R"(
    [reference]
    launch = [{ kernel = "plain", global = 1, arguments = ["x", "total"] }])";
  const Task direct = task_of(toml);
  EXPECT_FALSE(check_follows_reference(direct));
  EXPECT_THAT(calls(make_reference_plan(direct, kTree).value()), ElementsAre("plain(x, total)"));

  const std::string plain = edited(toml, R"(["x", "total"])", R"(["x"])");
  EXPECT_THAT(refusal_of([&] { task_of(plain); }),
              HasSubstr("'partial', which the reference does not fill"));
  EXPECT_TRUE(check_follows_reference(task_of(edited(plain, R"("partial", "count")", R"("x")"))));
}

}  // namespace
}  // namespace shortlist::kernels
