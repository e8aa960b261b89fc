// Real NVRTC, with no driver.

#include "kernels/cuda/compiler.h"

#include <fmt/core.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernels/cuda/driver.h"
#include "kernels/program/cuda_plan.h"
#include "kernels/program/plan.h"
#include "tests/kernels/spec/spec_text.h"
#include "tests/support/environment.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::kernels::cuda {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* kEmptyKernel = "__global__ void k() {}\n";
// No NVRTC knows it, so the binary is PTX, which a test can read.
constexpr const char* kUnknownGpu = "sm_91";

Compiler compiler_for(const std::string& architecture) {
  v1::Device device;
  device.set_architecture(architecture);
  return Compiler(device);
}

struct Built {
  v1::Program program;
  std::string log;
};

// The source is read as a file of the user's is.
Built build(const std::string& source, const std::string& options = "",
            const std::vector<std::string>& names = {"k"},
            const std::string& architecture = kUnknownGpu) {
  Built built;
  built.program.set_source(expand_includes(source, "own.cu", {}, v1::CUDA));
  built.program.set_build_options(options);
  built.program.mutable_names()->Assign(names.begin(), names.end());
  built.log = compiler_for(architecture).compile(built.program);
  return built;
}

std::string ptx_of(const std::string& source, const std::string& options = "") {
  return build(source, options).program.binary();
}

// Empty if it builds.
std::string error_of(const std::string& source, const std::string& options = "",
                     const std::vector<std::string>& names = {"k"}) {
  try {
    build(source, options, names);
  } catch (const CompileError& error) {
    return error.what();
  }
  return "";
}

TEST(CudaCompiler, RefusesASourceThatOverridesAParameter) {
  const std::string source = "#define S 2\n" + std::string(kEmptyKernel);
  EXPECT_THAT(error_of(source, "-DS=3"), HasSubstr("put it under #ifndef S"));
  EXPECT_EQ(error_of("#define S 1\n" + source, "-DOTHER=3"), "");
}

TEST(CudaCompiler, SaysWhatLiesBehindAnObscureError) {
  EXPECT_THAT(error_of(kEmptyKernel, "", {"misspelt"}), HasSubstr("Check the launch's `kernel`"));
  EXPECT_THAT(error_of(std::string(kEmptyKernel) + "void run() { k<<<1, 1>>>(); }"),
              HasSubstr("__CUDACC_RTC__"));
}

TEST(CudaCompiler, MakesMachineCodeForAKnownGpuAndPtxForANewerOne) {
  for (const auto& [gpu, target] :
       {std::pair("sm_80", "'sm_80'"), std::pair("sm_90", "'sm_90a'")}) {
    const Built built = build(kEmptyKernel, "", {"k"}, gpu);
    EXPECT_THAT(built.program.binary(), StartsWith("\177ELF"));
    EXPECT_THAT(built.log, HasSubstr(target));
  }
  EXPECT_THAT(ptx_of(kEmptyKernel), HasSubstr(".target sm_90\n"));
  EXPECT_THAT([] { compiler_for("sm_20"); },
              ::testing::ThrowsMessage<Unavailable>(HasSubstr("no longer compiles for sm_20")));
}

TEST(CudaCompiler, LowersNamesOfEveryKind) {
  const v1::Program program =
      build(R"(
    extern "C" __global__ void plain() {}
    __global__ void mangled(int) {}
    namespace ns {
    __constant__ int table[4];
    template <int N, typename T> __global__ void f(T* y) { *y = N; }
    })",
            "", {"plain", "mangled", "ns::f<2 * 4, float>", "ns::f<1, int>", "&ns::table"})
          .program;
  EXPECT_THAT(program.lowered_names(), ElementsAre("plain", "_Z7mangledi", "_ZN2ns1fILi8EfEEvPT0_",
                                                   "_ZN2ns1fILi1EiEEvPT0_", "_ZN2ns5tableE"));
  for (const std::string& name : program.lowered_names()) {
    EXPECT_THAT(program.binary(), HasSubstr(name));
  }
  EXPECT_EQ(lowered_name(program, "ns::table"), "_ZN2ns5tableE");
  EXPECT_THAT(error_of(kEmptyKernel, "", {"absent"}), HasSubstr("\"absent\" is undefined"));
}

TEST(CudaCompiler, ReportsRegistersSpillsAndSharedMemory) {
  const std::string source = R"(
    __global__ void __launch_bounds__(1024, BLOCKS) k(float* y) {
      __shared__ float tile[100];
      float kept[40];
      for (int i = 0; i < 40; ++i) kept[i] = ((volatile float*)y)[i];
      tile[threadIdx.x] = 1;
      __syncthreads();
      for (int i = 0; i < 40; ++i) ((volatile float*)y)[i] = kept[i] * tile[7];
    })";
  for (const char* gpu : {"sm_90", kUnknownGpu}) {
    EXPECT_THAT(build(source, "-DBLOCKS=1", {"k"}, gpu).log,
                AllOf(HasSubstr(" 0 bytes spill stores"), HasSubstr("400 bytes smem")));
    // Two blocks leave each thread 65,536 / 2,048 registers.
    EXPECT_THAT(build(source, "-DBLOCKS=2", {"k"}, gpu).log,
                AllOf(HasSubstr("Used 32 registers"), Not(HasSubstr(" 0 bytes spill stores"))));
  }
}

TEST(CudaCompiler, HonoursOptions) {
  const std::string divide = "__global__ void k(float* y) { y[0] = y[1] / y[2]; }";
  EXPECT_THAT(ptx_of(divide), HasSubstr("div.rn"));
  EXPECT_THAT(ptx_of(divide, "--use_fast_math"), HasSubstr("div.approx"));
  const std::string recent = std::string("static_assert(__cplusplus >= 202002);") + kEmptyKernel;
  EXPECT_EQ(error_of(recent, "-std=c++20"), "");
  EXPECT_THAT(error_of(recent, "-std=c++17"), HasSubstr("static assertion failed"));
  EXPECT_EQ(error_of(std::string("static_assert(ON == 1 && TWICE(SUM) == 5);") + kEmptyKernel,
                     "-DON -DSUM=1+3 -DTWICE(x)=2*x"),
            "");
  EXPECT_EQ(error_of(std::string("#ifdef A\n#error\n#endif\nstatic_assert(B == 2);") + kEmptyKernel,
                     "-DA=1 -UA -DB=1 -UB -DB=2"),
            "");
}

TEST(CudaCompiler, TakesEveryOptionThatASpecMayHave) {
  for (const std::string option : {"-G",
                                   "-w",
                                   "-O3",
                                   "-use_fast_math",
                                   "--extra-device-vectorization",
                                   "-lineinfo",
                                   "--generate-line-info",
                                   "--device-debug",
                                   "--restrict",
                                   "-restrict",
                                   "-default-device",
                                   "--device-as-default-execution-space",
                                   "--device-int128",
                                   "--disable-warnings",
                                   "--std=c++17",
                                   "-ftz=true",
                                   "--prec-div=false",
                                   "--prec-sqrt=false",
                                   "--fmad=false",
                                   "-maxrregcount=64",
                                   "--maxrregcount=64",
                                   "--dopt=on",
                                   "--diag-suppress=177,550",
                                   "-Xptxas=-O2",
                                   "-Xptxas=-v",
                                   "--ptxas-options=--verbose",
                                   "-Xptxas=-dlcm=cg",
                                   "--expt-relaxed-constexpr",
                                   "--expt-extended-lambda",
                                   "-arch=sm_70"}) {
    EXPECT_EQ(error_of(kEmptyKernel, option), "") << option;
  }
}

TEST(CudaCompiler, HidesMacrosFromTheToolkitsHeaders) {
  const std::string ptx = ptx_of(R"(
    #include <cuda_fp16.h>
    #include "cuda_bf16.h"
    #include <mma.h>
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cuda_pipeline.h>
    using namespace nvcuda::wmma;
    namespace cg = cooperative_groups;
    __global__ void k(T* c, const half* a, __nv_bfloat16* b) {
      fragment<matrix_a, M, N, K, half, row_major> left;
      fragment<matrix_b, M, N, K, half, row_major> right;
      fragment<accumulator, M, N, K, T> sum{};
      load_matrix_sync(left, a, 16);
      load_matrix_sync(right, a, 16);
      mma_sync(sum, left, right, sum);
      store_matrix_sync(c, sum, size, mem_row_major);
      *b = cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), *c, cg::plus<T>());
    })",
                                 "-DT=float -DM=32 -DN=8 -DK=16 -Dsize=8");
  EXPECT_THAT(ptx,
              AllOf(HasSubstr("wmma.mma.sync.aligned.row.row.m32n8k16.f32"), HasSubstr("shfl")));
}

TEST(CudaCompiler, BuildsTheBlockPrimitivesOfCub) {
  EXPECT_THAT(ptx_of(R"(
    #include <cub/block/block_reduce.cuh>
    __global__ void k(T* y) { *y = cub::BlockReduce<T, N>().Sum(y[threadIdx.x]); })",
                     "-DT=float -DN=64"),
              HasSubstr("shfl"));
}

TEST(CudaCompiler, KeepsWhatTheSourceAndThePlanMakeOfAMacro) {
  EXPECT_EQ(error_of(R"(
    #ifndef KEPT
    #define KEPT 0
    #endif
    # undef CHANGED
    #define CHANGED 3
    #include <stdint.h>
    static_assert(KEPT == 1 && CHANGED == 3);
    __global__ void k() {})",
                     "-DKEPT=1 -DCHANGED=2"),
            "");
  v1::Program program;
  program.set_source(
      "#define T unsigned char\n#line 1\n#include <mma.h>\nstatic_assert((T)-1 == 255);");
  EXPECT_NO_THROW(compiler_for(kUnknownGpu).compile(program));
}

TEST(CudaCompiler, GivesEverySourceWhatNvccDoes) {
  EXPECT_EQ(error_of("__global__ void k(float* y, uint n) { *y = n > M_PI ? INFINITY : NAN; }"),
            "");
}

TEST(CudaCompiler, TakesHelpersThatAreNotMarkedForTheDevice) {
  EXPECT_EQ(error_of(R"(
    constexpr int twice(int a) { return 2 * a; }
    const float table[2] = {1, 2};
    __global__ void k(float* y) { *y = table[twice(*y)]; })"),
            "");
}

TEST(CudaCompiler, ShowsTheToolkitItsOwnSwitches) {
  const std::string sum =
      "#include <cuda_fp16.h>\n__global__ void k(half2* y) { y[0] = y[1] + y[2]; }";
  EXPECT_EQ(error_of(sum), "");
  EXPECT_THAT(error_of(sum, "-D__CUDA_NO_HALF2_OPERATORS__"), HasSubstr("no operator"));
  const std::string check = "#include <assert.h>\n__global__ void k(int n) { assert(n > 0); }";
  EXPECT_THAT(ptx_of(check), HasSubstr("__assertfail"));
  EXPECT_THAT(ptx_of(check, "-DNDEBUG"), Not(HasSubstr("__assertfail")));
}

// Each with a statement that uses it.
const std::vector<std::pair<std::string, std::string>> kHostHeaders{
    {"stdint.h",
     "static_assert(sizeof(int64_t) == 8 && uint8_t(-1) == UINT8_MAX && INT32_MAX == 2147483647);"},
    {"stdint.h", "*y = uintptr_t(y) % 16 + min(int64_t(*y), INT64_MAX) + UINT64_C(1) + SIZE_MAX;"},
    {"cstdint", "*y = std::uint32_t(*y) + std::size_t(1);"},
    {"stddef.h", "*y = size_t(1) + ptrdiff_t(1) + offsetof(float2, y) + (y == NULL);"},
    {"stdlib.h", "*y = abs(int(*y));"},
    {"limits.h",
     "static_assert(INT_MAX == 2147483647 && UINT_MAX == ~0u && CHAR_BIT == 8 && LLONG_MIN < 0);"},
    {"float.h",
     "static_assert(FLT_MAX == 0x1.fffffep127f && FLT_EPSILON == 0x1p-23f && DBL_MIN == "
     "0x1p-1022);"},
    {"math.h",
     "constexpr float least = -INFINITY; *y = fmaxf(least, *y) + M_PI + NAN + HUGE_VALF + M_LN10;"},
    {"cmath",
     "*y = std::sqrt(*y) + std::exp(*y) + std::isfinite(*y) + std::trunc(*y) + std::acos(*y);"},
    {"algorithm", "constexpr int most = std::max(1, 2); *y = std::min(*y, 1.f) + most;"},
    {"limits", "*y = std::numeric_limits<float>::lowest();"},
    {"type_traits", "static_assert(std::is_same_v<std::conditional_t<true, int, float>, int>);"},
    {"stdio.h", "printf(\"%f\", *y);"},
    {"string.h", "memcpy(y, y + 1, 4);"},
    {"cuda_runtime.h", "*(float2*)y = make_float2(1, 2);"},
};

TEST(CudaCompiler, HasEachOfTheHostsCommonHeaders) {
  for (const auto& [header, use] : kHostHeaders) {
    EXPECT_EQ(
        error_of(fmt::format("#include <{}>\n__global__ void k(float* y) {{ {} }}", header, use)),
        "")
        << header;
  }
}

TEST(CudaCompiler, HasTheHostsHeadersBeforeOrAfterTheToolkits) {
  const std::string toolkit =
      "#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n#include <cuda/std/cstdint>\n"
      "#include <cuda/std/cmath>\n#include <cuda/std/climits>\n";
  std::string host;
  std::string kernel = "__global__ void k(float* y) {\n";
  for (const auto& [header, use] : kHostHeaders) {
    host += "#include <" + header + ">\n";
    kernel += use + "\n";
  }
  for (const std::string& headers : {host + toolkit, toolkit + host}) {
    EXPECT_EQ(error_of(headers + kernel + "}", "-DT=float -DN=4"), "");
  }
}

TEST(CudaCompiler, NamesTheUsersFileAndLineInAnError) {
  EXPECT_THAT(error_of("#include <cuda_fp16.h>\n\n#if 0\n#include <mma.h>\n#endif\nwrong;\n",
                       "-DA=1 -DB=2"),
              HasSubstr("own.cu(6): error"));
  const testing::TemporaryFolder folder;
  folder.write("part.cuh", "#pragma once\n#include <stdint.h>\nwrong;\n");
  v1::Program program;
  program.set_build_options("-DA=1");
  program.set_source(
      expand_includes("#include \"part.cuh\"\n", folder.path() / "own.cu", {}, v1::CUDA));
  EXPECT_THAT([&] { compiler_for(kUnknownGpu).compile(program); },
              ::testing::ThrowsMessage<CompileError>(HasSubstr("part.cuh(3): error")));
  EXPECT_THAT(error_of("\n#include <absent.h>\n", "-DA=1 -DB=2"),
              ContainsRegex("own.cu\\(2\\).*absent.h"));
}

bool has_landlock() {
  return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
}

TEST(CudaCompiler, ReadsAToolkitThatIsMadeOfLinks) {
  const testing::TemporaryFolder folder;
  const std::filesystem::path view = folder.path() / "view";
  std::filesystem::create_directories(view / "include");
  std::filesystem::create_symlink(compiler_for(kUnknownGpu).toolkit().nvrtc.parent_path(),
                                  view / "lib");
  std::filesystem::create_symlink(folder.write("store/cuda_fp16.h", "#error was_read"),
                                  view / "include/cuda_fp16.h");
  const testing::Environment environment{{"SHORTLIST_CUDA", view}};
  EXPECT_THAT(error_of("#include <cuda_fp16.h>"), HasSubstr("was_read"));
}

// A daemon compiles what its clients send, and shows them the log.
TEST(CudaCompiler, OpensNoFileOutsideTheToolkit) {
  const testing::TemporaryFolder folder;
  const std::string file = folder.write("private.h", "#error the_contents\n");
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  const auto outcome = [](const std::string& source, const std::string& option = "-w",
                          const std::string& kernel = "k") -> std::string {
    v1::Group group;
    v1::Spec& spec = *group.mutable_spec() =
        load_spec_text("backend = 'cuda'\n[[launch]]\nkernel = 'k'\ngrid = 1\nblock = 1", "\n")
            .spec;
    spec.set_source(source + "\n" + kEmptyKernel);
    spec.add_build_options(option);
    spec.mutable_variants(0)->mutable_launches(0)->set_kernel(kernel);
    try {
      v1::Program program = make_plan(Task(group), {}).program();
      const std::string log = compiler_for(kUnknownGpu).compile(program);
      return log + program.binary();
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  };
  const auto reveals = HasSubstr("the_contents");
  EXPECT_THAT(outcome("#error the_contents"), reveals);
  EXPECT_THAT(outcome("#include <stdint.h>"), HasSubstr(".entry"));
  for (const std::string& source : std::vector<std::string>{
           "#include <" + file + ">", "#include \"" + file + "\"", "#include <private.h>",
           "#include \"private.h\"", "#include <../../../../../../.." + file + ">",
           "#define NAME <" + file + ">\n#include NAME", "#line 1 \"" + file + "\"\nwrong;",
           "#line 1 \"" + file + "\"\n__global__ void other(int* y) { *y = 1; }"}) {
    EXPECT_THAT(outcome(source, "-lineinfo"), Not(reveals)) << source;
  }
  // Thrust includes files that macros name.
  folder.write("memory.h", "#error the_contents\n");
  const std::string steered = outcome(
      "#include <thrust/detail/config.h>\n#undef __THRUST_DEVICE_SYSTEM_ROOT\n"
      "#define __THRUST_DEVICE_SYSTEM_ROOT " +
      folder.path().string() + "\n#include <thrust/universal_allocator.h>");
  if (has_landlock()) {
    EXPECT_THAT(steered, AllOf(HasSubstr("memory.h"), Not(reveals)));
  }
  for (const std::string& option : {"--pre-include=" + file, "-I" + folder.path().string()}) {
    EXPECT_THAT(outcome("#include <private.h>", option), HasSubstr("is not allowed"));
  }
  EXPECT_THAT(outcome("", "-w", "k\n#include <" + file + ">"), HasSubstr("needs a kernel's name"));
  std::filesystem::current_path(before);
}

}  // namespace
}  // namespace shortlist::kernels::cuda
