// What a CUDA spec may say, and the plans that it gives.

#include "kernels/base/identity.h"
#include "kernels/expression/element_type.h"
#include "kernels/program/plan.h"
#include "tests/kernels/spec/spec_text.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::kernels {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kSource = R"(
namespace ns {
__constant__ float weights[4];
// template <int BLOCK>
template <typename T, int TILE = (1 > 0)> __global__ void f(T* y) {}
})";

constexpr const char* kSpec = R"toml(backend = "cuda"
options = ["-std=c++17"]
[parameters]
BLOCK = [32]
TILE = [4]
T = ["float"]
[arguments]
y = { type = "float", size = 100, access = "out" }
w = { type = "float", size = 4, symbol = "ns::weights" }
[[launch]]
kernel = "ns::f<T, TILE>"
grid = [6, 2]
block = "BLOCK"
shared = "BLOCK * TILE"
cluster = [2, 1]
cooperative = true
)toml";

Task task_for(const std::string& toml, const std::string& source = kSource) {
  v1::Group group;
  *group.mutable_spec() = load_spec_text(toml, source).spec;
  return Task(group);
}

v1::Plan plan_for(const std::string& toml, const std::string& source = kSource) {
  const Task task = task_for(toml, source);
  Point first;
  for (const Axis& axis : task.axes()) first.push_back(axis.values.front());
  return make_plan(task, task.config(first));
}

TEST(CudaSpec, TheSourcesNameGivesTheBackEnd) {
  const testing::TemporaryFolder folder;
  const auto load = [&](const std::string& file, const std::string& more = "") {
    folder.write(file, "\n");
    return load_spec_file(
               folder.write("k.toml", more + "format = 1\nsource = '" + file +
                                          "'\n[[launch]]\nkernel = 'k'\nglobal = 1\nlocal = 1\n"))
        .spec;
  };
  for (const char* file : {"k.cu", "k.cuh", "K.CU"}) EXPECT_EQ(load(file).backend(), v1::CUDA);
  EXPECT_EQ(load("k.cl").backend(), v1::OPENCL);
  EXPECT_EQ(load("k.cl", "backend = 'CUDA'\n").backend(), v1::CUDA);
  EXPECT_NE(spec_id(load("k.cl")), spec_id(load("k.cl", "backend = 'cuda'\n")));
  EXPECT_THAT(refusal_of([&] { load("k.cu", "backend = 'hip'\n"); }),
              HasSubstr("'hip' is no back end"));
}

TEST(CudaPlan, HasTheLaunchInThreadsAndTheNamesToLower) {
  const v1::Plan plan = plan_for(kSpec);
  EXPECT_THAT(calls(plan), ElementsAre("ns::f<float, 4>(y)"));
  const v1::PlanLaunch& launch = plan.launches(0);
  EXPECT_THAT(launch.global(), ElementsAre(192, 2));
  EXPECT_THAT(launch.local(), ElementsAre(32, 1));
  EXPECT_THAT(launch.cluster(), ElementsAre(2, 1));
  EXPECT_EQ(launch.shared_bytes(), 128);
  EXPECT_TRUE(launch.cooperative());
  EXPECT_EQ(plan.program().backend(), v1::CUDA);
  EXPECT_THAT(plan.program().names(), ElementsAre("ns::f<float, 4>", "&ns::weights"));
  EXPECT_EQ(plan.arguments(1).symbol(), "ns::weights");
}

TEST(CudaPlan, ATemplatesParametersAreNoMacros) {
  EXPECT_EQ(plan_for(kSpec).program().build_options(), "-std=c++17 -DBLOCK=32");
}

TEST(CudaPlan, ATemplatesParameterMayNotAlsoBeTested) {
  for (const char* line : {"\n#ifndef TILE\n#endif\n", "\n  # if A && \\\n TILE > 2\n#endif\n"}) {
    EXPECT_THAT(refusal_of([&] { plan_for(kSpec, kSource + std::string(line)); }),
                HasSubstr("'TILE' is both a template's parameter and a macro"));
  }
  EXPECT_NO_THROW(plan_for(kSpec, kSource + std::string("\n#if BLOCK // TILE\n#endif\n")));
}

TEST(CudaPlan, ATemplatesArgumentsMayBeConditions) {
  EXPECT_EQ(plan_for(edited(kSpec, "T, TILE>", "T, !TILE || BLOCK == 1>")).launches(0).kernel(),
            "ns::f<float, !4 || 32 == 1>");
}

TEST(CudaPlan, AGlobalSizeIsRoundedUpToWholeBlocks) {
  EXPECT_THAT(plan_for(edited(kSpec, "grid = [6, 2]", "global = 100")).launches(0).global(),
              ElementsAre(128));
}

TEST(CudaPlan, AVectorOfThreeHasNoFourthComponent) {
  const std::string spec = edited(kSpec, "\"float\", size = 100", "\"float3\", size = 100");
  EXPECT_EQ(plan_for(spec).arguments(0).size_bytes(), 1200);
  EXPECT_EQ(memories(task_for(spec)).at(0).layout.size_bytes(), 1200);
  const std::string opencl =
      "[arguments]\ny = { type = 'float3', size = 100, access = 'out' }\n"
      "[[launch]]\nkernel = 'k'\nglobal = 1";
  EXPECT_EQ(plan_for(opencl, "\n").arguments(0).size_bytes(), 1600);
}

TEST(CudaSpec, ABfloat16RoundsToTheNearestEven) {
  const ElementType type = *parse_type("bfloat16");
  EXPECT_EQ(parse_type("bfloat162")->bytes(), 4);
  const auto bits = [&](double value) {
    uint16_t stored = 0;
    encode(type, Value(value), &stored);
    return stored;
  };
  EXPECT_EQ(bits(1), 0x3f80);
  EXPECT_EQ(bits(-0x1p100), 0xf180);
  EXPECT_EQ(bits(1 + 0x1p-8), 0x3f80);
  EXPECT_EQ(bits(1 + 0x3p-8), 0x3f82);
  EXPECT_EQ(bits(1 + 0x1p-8 + 0x1p-20), 0x3f81);
  const uint16_t stored = 0xc049;
  EXPECT_EQ(decode(type, &stored), -3.140625);
}

TEST(CudaSpec, OwnHeadersAreWrittenOutAndTheToolkitsAreLeft) {
  const testing::TemporaryFolder folder;
  folder.write("own.cuh", "int own;\n");
  EXPECT_THAT(
      expand_includes("#include <own.cuh>\n  # include \"mma.h\" // why\n#include <../x.h>\n",
                      folder.path() / "k.cu", {}, v1::CUDA),
      AllOf(HasSubstr("int own;"), HasSubstr("\n#include <mma.h>\n"),
            Not(HasSubstr("#include <../"))));
}

TEST(CudaSpec, ALatin1LetterAtTheEndOfACommentTakesNoCodeWithIt) {
  EXPECT_THAT(expand_includes("// caf\xe9\r\nint a; /* \xe9*/ puts(\"\xe9\"); // \xc3\xa9\n",
                              "k.cu", {}, v1::CUDA),
              HasSubstr("// caf\nint a; /* */ puts(\"\"); // \xc3\xa9\n"));
}

TEST(CudaSpec, EachMistakeIsNamed) {
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"-std=c++17", "-cl-mad-enable", "'-cl-mad-enable' is not allowed"},
           {"-std=c++17", "-Xptxas=-o=x", "is not allowed"},
           {"-std=c++17", "-maxrregcount 32", "one word"},
           {"size = 100, access = \"out\"", "local = 4", "give the launch `shared`"},
           {"\"float\", size = 100", "\"float4\", image = [4, 4]", "textures"},
           {"ns::weights", "ns::weight", "which the source does not have"},
           {"ns::weights", "weights[0]", "needs a variable's name"},
           {"size = 4,", "size = 4, access = \"out\",", "must be an input"},
           {"block = \"BLOCK\"\n", "", "block"},
           {"grid = [6, 2]\n", "", "grid"},
           {"grid = [6, 2]", "grid = 1\nglobal = 32", "only one of global and grid"},
           {"[2, 1]", "[1, 1, 1, 1]", "one to three sizes"},
           {"[2, 1]", "0", "at least 1, not 0"},
           {"BLOCK * TILE", "-1", "at least 0, not -1"},
           {"ns::f<T, TILE>", "f(); g", "needs a kernel's name"},
           {"backend = \"cuda\"", "", "only CUDA has"}}) {
    const std::string spec = edited(kSpec, from, to);
    EXPECT_THAT(refusal_of([&] { plan_for(spec); }), HasSubstr(message)) << to;
  }
}

}  // namespace
}  // namespace shortlist::kernels
