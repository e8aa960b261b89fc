// What Kernel Tuner and KTT make of a T1 spec.

#include <gmock/gmock.h>

#include "kernels/base/identity.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "tests/kernels/spec/spec_text.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::kernels {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kKtt = R"json({
"ConfigurationSpace": {"TuningParameters": [{"Name": "B", "Type": "uint", "Values": "[48]"}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "k", "KernelFile": "k.cu",
  "GlobalSize": {"X": "100"}, "LocalSize": {"X": "B"},
  "Arguments": [{"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 64}]}})json";

constexpr const char* kKernelTuner = R"json({
"ConfigurationSpace": {"TuningParameters": [
  {"Name": "block_size_x", "Type": "int", "Values": "[32]"},
  {"Name": "tile", "Type": "int", "Values": "[3]"}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "k", "KernelFile": "k.cu",
  "ProblemSize": [1000],
  "Arguments": [{"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 64}]}})json";

class T1 : public ::testing::Test {
 protected:
  T1() { folder_.write("k.cu", "__constant__ float c[4];\n__global__ void k(float* y) {}\n"); }

  static std::string with(const std::string& text, const std::string& keys) {
    return edited(text, "\"Arguments\"", keys + ", \"Arguments\"");
  }
  static std::string with_argument(const std::string& text, const std::string& keys) {
    return edited(text, "64}]", "64}, {" + keys + "}]");
  }
  LoadedSpec load(const std::string& text) { return load_spec_file(folder_.write("k.json", text)); }
  v1::Plan plan(const std::string& text) {
    v1::Group group;
    *group.mutable_spec() = load(text).spec;
    const Task task(group);
    return make_plan(task, default_config(task).config);
  }

  testing::TemporaryFolder folder_;
};

TEST_F(T1, KttCountsCudasGlobalSizeInWholeBlocks) {
  EXPECT_EQ(plan(kKtt).program().backend(), v1::CUDA);
  EXPECT_THAT(plan(kKtt).launches(0).global(), ElementsAre(4800));
  EXPECT_THAT(plan(with(kKtt, R"("GlobalSizeType": "OpenCL")")).launches(0).global(),
              ElementsAre(96));
  EXPECT_THAT(plan(edited(kKtt, "CUDA", "OpenCL")).launches(0).global(), ElementsAre(100));
}

TEST_F(T1, SharedMemoryIsCudasLaunchOrOpenClsLastArgument) {
  const std::string text = with_argument(with(kKtt, R"("SharedMemory": 100)"),
                                         R"("Type": "double", "MemoryType": "Local", "Size": "B")");
  EXPECT_EQ(plan(text).launches(0).shared_bytes(), 100 + 48 * 8);
  EXPECT_THAT(calls(plan(text)), ElementsAre("k(y)"));
  const v1::Plan opencl = plan(edited(text, "CUDA", "OpenCL"));
  EXPECT_THAT(calls(opencl), ElementsAre("k(y, argument_1, SharedMemory)"));
  EXPECT_EQ(opencl.arguments(2).size_bytes(), 100);
}

TEST_F(T1, TemplateArgumentsComeFromTypeNamesOrParameters) {
  EXPECT_THAT(calls(plan(with(kKtt, R"("KernelTypeNames": ["float", "unsigned int"])"))),
              ElementsAre("k<float, unsigned int>(y)"));
  EXPECT_THAT(calls(plan(edited(kKernelTuner, "\"k\"", "\"k<float, tile>\""))),
              ElementsAre("k<float, 3>(y)"));
}

TEST_F(T1, CudaOptionsMayBeSplitAndUnknownOnesAreNoted) {
  const LoadedSpec loaded =
      load(with(kKtt, R"("CompilerOptions": ["-use_fast_math -D A=1", "-Xptxas",
      "-O2", "--maxrregcount 40", "-std=c++17", "-Xcompiler=-Wall", ""])"));
  EXPECT_THAT(loaded.spec.build_options(), ElementsAre("-use_fast_math", "-DA=1", "-Xptxas=-O2",
                                                       "--maxrregcount=40", "-std=c++17"));
  EXPECT_THAT(loaded.notes, ElementsAre(HasSubstr("-Xcompiler=-Wall")));
}

TEST_F(T1, ConstantMemoryIsCopiedAndPassedIfTheKernelTakesIt) {
  const std::string text = with_argument(kKernelTuner, R"("Name": "c", "Type": "float", "Size": 4,
      "MemoryType": "Vector", "MemType": "Constant", "FillType": "Random")");
  EXPECT_EQ(plan(text).arguments(1).symbol(), "c");
  EXPECT_THAT(calls(plan(text)), ElementsAre("k(y)"));
  folder_.write("k.cu", "__constant__ float c[4];\n__global__ void k(float* y, float* f) {}\n");
  EXPECT_THAT(calls(plan(text)), ElementsAre("k(y, c)"));
  const v1::Plan scalar = plan(with_argument(kKernelTuner, R"("Name": "c", "Type": "float",
      "MemoryType": "Scalar", "MemType": "Constant", "FillValue": 2)"));
  EXPECT_THAT(calls(scalar), ElementsAre("k(y, c)"));
  EXPECT_EQ(scalar.arguments(1).symbol(), "c");
  EXPECT_EQ(scalar.arguments(1).size_bytes(), 4);
  const v1::Plan ktt = plan(with_argument(
      kKtt, R"("Name": "c", "Type": "float", "MemoryType": "Symbol", "Size": 4, "FillValue": 2)"));
  EXPECT_THAT(calls(ktt), ElementsAre("k(y)"));
  EXPECT_EQ(ktt.arguments(1).symbol(), "c");
}

TEST_F(T1, KernelTunersBlockSizesHaveAnyCase) {
  const v1::Plan planned = plan(edited(kKernelTuner, "block_size_x", "BLOCK_SIZE_X"));
  EXPECT_THAT(planned.launches(0).global(), ElementsAre(1024, 1, 1));
  EXPECT_THAT(planned.launches(0).local(), ElementsAre(32, 1, 1));
  EXPECT_EQ(planned.program().build_options(),
            "-DBLOCK_SIZE_X=32 -Dtile=3 -Dgrid_size_x=32 -Dblock_size_y=1 -Dgrid_size_y=1 "
            "-Dblock_size_z=1 -Dgrid_size_z=1 -Dkernel_tuner=1");
}

TEST_F(T1, KernelTunersDivisorsLoseTheirFractionsAndDefaultToOne) {
  const v1::Plan planned = plan(with(kKernelTuner, R"("GridDivX": ["block_size_x", "tile / 2"])"));
  EXPECT_THAT(planned.launches(0).global(), ElementsAre(1024, 1, 1));
  EXPECT_THAT(planned.program().build_options(), HasSubstr("-Dgrid_size_x=32 "));
  EXPECT_THAT(plan(edited(kKernelTuner, "block_size_x", "other")).launches(0).global(),
              ElementsAre(1000 * 256, 1, 1));
}

TEST_F(T1, AnUnrollFactorIsAConstantWhosePragmaIsOptional) {
  folder_.write("k.cu",
                "__global__ void k(float* y) {\n  #pragma unroll loop_unroll_factor_i\n}\n");
  const std::string text = edited(kKernelTuner, "tile", "loop_unroll_factor_i");
  EXPECT_THAT(
      plan(text).program().source(),
      AllOf(HasSubstr("constexpr int loop_unroll_factor_i = shortlist_loop_unroll_factor_i;"),
            HasSubstr("#if shortlist_loop_unroll_factor_i\n"
                      "  #pragma unroll loop_unroll_factor_i\n#endif\n#line 3\n}")));
  EXPECT_THAT(plan(edited(text, "CUDA", "OpenCL")).program().source(),
              ::testing::Not(HasSubstr("shortlist_")));
}

TEST_F(T1, KernelTunerFindsASourceAboveTheSpec) {
  EXPECT_THAT(load_spec_file(folder_.write("specs/k.json", kKernelTuner)).spec.cannot_run(),
              IsEmpty());
}

TEST_F(T1, ACudaSpecThatCannotRunStillLoads) {
  EXPECT_THAT(load(edited(kKtt, "k.cu", "j.cu")).spec.cannot_run(), HasSubstr("j.cu does not"));
  folder_.write("k.cu", "#embed \"table\"\n");
  EXPECT_THAT(load(kKtt).spec.cannot_run(), HasSubstr("open a file"));
}

TEST_F(T1, ARawFileGivesItsSize) {
  folder_.write("y.bin", std::string(40, 'x'));
  const std::string raw = R"("FillType": "BinaryRaw", "DataSource": "y.bin")";
  EXPECT_EQ(plan(edited(kKtt, R"("Size": 64)", raw)).arguments(0).size_bytes(), 40);
  EXPECT_EQ(plan(edited(kKtt, "64", "64, " + raw)).arguments(0).size_bytes(), 40);
  folder_.write("y.bin", std::string(41, 'x'));
  EXPECT_THAT(refusal_of([&] { load(edited(kKtt, R"("Size": 64)", raw)); }), HasSubstr("41 bytes"));
}

TEST_F(T1, KttHasItsOwnToleranceAndFloats) {
  const std::string text = with(edited(kKtt, "uint", "float"),
                                R"("ReferenceArguments": [{"TargetName": "y", "FillValue": 0}])");
  EXPECT_EQ(load(text).spec.arguments(0).tolerance().absolute(), "1e-4");
  EXPECT_EQ(plan(text).program().build_options(), "-DB=48.0");
}

TEST_F(T1, AMissingKeyIsNotTakenForASlip) {
  EXPECT_THAT(refusal_of([&] { load(edited(kKtt, R"("KernelName": "k",)", "")); }),
              HasSubstr("needs the key 'KernelName'"));
}

TEST_F(T1, ATupleIsAListOfValuesButNoValue) {
  EXPECT_EQ(spec_id(load(edited(kKtt, "[48]", "tuple(range(48, 49))")).spec),
            spec_id(load(kKtt).spec));
  EXPECT_THAT(refusal_of([&] { load(edited(kKtt, "[48]", "[(1, 2)]")); }), HasSubstr("a tuple"));
}

}  // namespace
}  // namespace shortlist::kernels
