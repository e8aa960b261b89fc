#include "kernels/spec/loading/load.h"

#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>

#include "kernels/base/error.h"
#include "kernels/base/identity.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::kernels {
namespace {

using boost::replace_all_copy;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* kNative = R"toml(format = 1
source = "k.cl"
[problem]
n = 100
[parameters]
GROUP = [8, 16]
[arguments]
y = { type = "float", size = "n", access = "out" }
n = { type = "int", value = "n" }
[[launch]]
kernel = "k"
global = "round_up(n, GROUP)"
local = "GROUP"
)toml";

constexpr const char* kT1 = R"json({
"Budget": [{"Type": "ConfigurationCount", "BudgetValue": 10}],
"ConfigurationSpace": {"TuningParameters": [
  {"Name": "block_size_x", "Type": "int", "Values": "[2**i for i in range(4, 7)]", "Default": [32]},
  {"Name": "tile", "Type": "uint", "Values": "[1, 3]", "Default": 3}],
  "Conditions": [{"Expression": "block_size_x * tile < 100", "Parameters": []}]},
"KernelSpecification": {"Language": "OpenCL", "KernelName": "k", "KernelFile": "k.cl",
  "CompilerOptions": ["", "-D A=1", "-std=c++11"], "GlobalSizeType": "CUDA",
  "GlobalSize": {"X": "10"}, "LocalSize": {"X": "block_size_x"},
  "Arguments": [{"Name": "y", "Type": "uint16", "MemoryType": "Vector", "Size": 1000,
                 "FillType": "Generator", "DataSource": "i % 7"}],
  "ReferenceArguments": [{"TargetName": "y", "FillType": "Constant", "FillValue": 2,
    "ValidationMethod": "AbsoluteDifference", "ValidationThreshold": 0.5}]}})json";

class Loading : public ::testing::Test {
 protected:
  Loading() {
    folder_.write("k.cl", "#include \"sub/k.h\"\n");
    folder_.write("sub/k.h", "// First.\n");
  }

  LoadedSpec load(const std::string& text) {
    return load_spec_file(
        folder_.write(text.find("\"Kernel") < text.size() ? "k.json" : "k.toml", text));
  }
  v1::Plan plan(const std::string& text) {
    v1::Group group;
    *group.mutable_spec() = load(text).spec;
    const Task task(group);
    return kernels::make_plan(task, default_config(task).config);
  }
  std::string refusal(const std::string& text, const std::string& from, const std::string& to) {
    try {
      load(replace_all_copy(text, from, to));
    } catch (const BadInput& error) {
      return error.what();
    }
    return "nothing was thrown";
  }

  testing::TemporaryFolder folder_;
};

TEST_F(Loading, GivesTheSameSpecHoweverTheFileWasSaved) {
  for (const std::string text : {kNative, kT1}) {
    EXPECT_EQ(spec_id(load("\xEF\xBB\xBF" + replace_all_copy(text, "\n", "\r\n")).spec),
              spec_id(load(text).spec));
    EXPECT_EQ(spec_id(load(replace_all_copy(replace_all_copy(text, "\"out\"", "\"OUT\""), "Vector",
                                            "vector"))
                          .spec),
              spec_id(load(text).spec));
  }
}

TEST_F(Loading, AnEditedHeaderChangesTheSpecButNotItsFamily) {
  const v1::Spec before = load(kNative).spec;
  folder_.write("sub/k.h", "// Second.\n");
  EXPECT_NE(spec_id(load(kNative).spec), spec_id(before));
  EXPECT_EQ(family_id(load(kNative).spec), family_id(before));
  v1::Spec renamed = before;
  renamed.mutable_variants(0)->mutable_parameters(0)->set_name("TEAM");
  EXPECT_NE(family_id(renamed), family_id(before));
}

TEST_F(Loading, AMistakeGetsItsLineAndTheNearestMatch) {
  const auto says = [](const char* place, const char* words) {
    return AllOf(HasSubstr(place), HasSubstr(words));
  };
  EXPECT_THAT(refusal(kNative, "[parameters]", "[paramaters]"), says("k.toml:5", "'parameters'?"));
  EXPECT_THAT(refusal(kNative, "access", "Access"), says("k.toml:8", "'access'?"));
  EXPECT_THAT(refusal(kNative, "\"float\"", "\"flaot\""), says("k.toml:8", "'float'?"));
  EXPECT_THAT(refusal(kNative, "n, GROUP)", "n, GRUP)"), says("k.toml:12", "'GROUP'?"));
  EXPECT_THAT(refusal(kNative, "[8, 16]", "[8; 16]"), HasSubstr("k.toml:6"));
  EXPECT_THAT(refusal(kNative, "[8, 16]", "8"), says("k.toml:6", "such as [8]"));
  EXPECT_THAT(refusal(kNative, "[8, 16]", "{ values = [8], default = 4 }"),
              says("k.toml:6", "not among its values"));
  EXPECT_THAT(refusal(kNative, "global", "# global"), says("k.toml:10", "needs the key 'global'"));
  EXPECT_THAT(refusal(kNative, "format = 1", "format = 2"), says("k.toml:1", "reads format 1"));
  EXPECT_THAT(refusal(kNative, "format = 1", "format = '1'"), says("k.toml:1", "without quotes"));
  EXPECT_THAT(refusal(kT1, "\"Conditions", "\"conditions"), says("k.json:6", "'Conditions'?"));
  EXPECT_THAT(refusal(kT1, "* tile <", "* tiel <"), says("k.json:6", "'tile'?"));
  EXPECT_THAT(refusal(kT1, "Generator", "Generater"), says("k.json:11", "'Generator'?"));
}

TEST_F(Loading, AMissingSourceStopsOnlyRunning) {
  EXPECT_THAT(load(replace_all_copy(std::string(kNative), "k.cl", "j.cl")).spec.cannot_run(),
              AllOf(HasSubstr("k.toml:2"), HasSubstr("j.cl does not exist")));
}

TEST_F(Loading, T1MeansWhatItDoesToKtt) {
  const v1::Plan planned = plan(kT1);
  EXPECT_THAT(planned.launches(0).global(), ElementsAre(320));
  EXPECT_THAT(plan(replace_all_copy(std::string(kT1), "CUDA", "OpenCL")).launches(0).global(),
              ElementsAre(10));
  EXPECT_EQ(planned.program().build_options(), "-DA=1 -Dblock_size_x=32 -Dtile=3");
  EXPECT_EQ(planned.arguments(0).size_bytes(), 2000);
  const LoadedSpec loaded = load(kT1);
  EXPECT_EQ(loaded.spec.arguments(0).fill().expression(), "i % 7");
  EXPECT_EQ(loaded.spec.arguments(0).tolerance().total(), "0.5");
  EXPECT_THAT(loaded.notes, ElementsAre(AllOf(HasSubstr("Budget"), HasSubstr("-std=c++11"))));
}

TEST_F(Loading, T1WithAProblemSizeMeansWhatItDoesToKernelTuner) {
  std::string text = kT1;
  boost::replace_all(
      text, "\"GlobalSize\"",
      R"("ProblemSize": [1000, 5], "GridDivX": ["block_size_x", "tile"], "GlobalSize")");
  boost::replace_all(text, "\"Size\": 1000", R"x("Size": "ProblemSize[0] + max(block_size_x)")x");
  const v1::Plan planned = plan(text);
  EXPECT_THAT(planned.launches(0).global(), ElementsAre(11 * 32, 5, 1));
  EXPECT_THAT(planned.launches(0).local(), ElementsAre(32, 1, 1));
  EXPECT_THAT(planned.program().build_options(),
              AllOf(HasSubstr("-Dgrid_size_x=11"), HasSubstr("-Dblock_size_y=1")));
  EXPECT_EQ(planned.arguments(0).size_bytes(), 2 * 1064);
}

TEST(BuiltIns, HaveVariantsAndAValidDefault) {
  EXPECT_THAT(built_in_names(), ElementsAre("conv2d", "fft", "gemm", "gemm_batched", "gemv",
                                            "nbody", "reduce", "scan", "transpose"));
  for (const std::string& name : built_in_names()) {
    v1::Group group;
    *group.mutable_spec() = built_in(name);
    const Task task(group);
    EXPECT_EQ(task.spec().name(), name);
    EXPECT_GE(task.spec().variants_size(), 2) << name;
    EXPECT_EQ(default_config(task).note, "") << name;
    EXPECT_GE(Space(task).size(), name == "gemm" ? 10'000 : 200) << name;
  }
}

}  // namespace
}  // namespace shortlist::kernels
