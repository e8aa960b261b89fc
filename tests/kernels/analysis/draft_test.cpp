#include "kernels/analysis/draft/draft.h"

#include <gmock/gmock.h>

#include "kernels/analysis/source_features.h"
#include "kernels/base/error.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::kernels {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

class Drafts : public ::testing::Test {
 protected:
  // Also checks that the draft loads, and that each of its configs can be planned and analysed.
  std::string draft(const std::string& source, const std::string& kernel = "",
                    const std::string& file = "my \"first\".cl") {
    const std::string text = draft_spec(folder_.write(file, source), kernel);
    SCOPED_TRACE(text);
    *group_.mutable_spec() = load_spec_file(folder_.write("draft.toml", text)).spec;
    const Space space{Task(group_)};
    const SourceAnalyser analyser(space.task());
    for (size_t i = 0; i < space.size(); ++i) {
      const std::string why = analyser.analyse(space.task().point(space.config(i))).failure;
      EXPECT_NO_THROW(make_plan(space.task(), space.config(i)));
      EXPECT_EQ(why, "") << to_string(space.config(i));
    }
    return text;
  }

  void expect_refusal(const std::string& source, const std::string& kernel, const char* message) {
    EXPECT_THAT([&] { draft_spec(folder_.write("k.cl", source), kernel); },
                ThrowsMessage<BadInput>(HasSubstr(message)));
  }

  testing::TemporaryFolder folder_;
  v1::Group group_;
};

TEST_F(Drafts, ACudaTemplate) {
  EXPECT_THAT(
      draft(R"(
    #include <cuda_bf16.h>
    __constant__ float scale;
    __global__ void other(float* y) { y[threadIdx.x] = 0; }
    namespace blas {
    template <typename T, int TILE>
    __global__ void axpy(T* y, const __nv_bfloat16* __restrict__ x, int n) {
      const int first = (blockIdx.x * blockDim.x + threadIdx.x) * TILE;
      for (int j = 0; j < TILE; ++j)
        if (first + j < n) y[first + j] += scale * __bfloat162float(x[first + j]);
    }
    })",
            "axpy", "axpy.cu"),
      AllOf(HasSubstr("symbol = \"scale\""), HasSubstr("\nTILE = "),
            HasSubstr(R"(y = { type = "float", size = "n", access = "in_out" })"),
            HasSubstr(R"(x = { type = "bfloat16", size = "n" })"),
            HasSubstr("kernel = \"blas::axpy<float, TILE>\"\n"
                      "grid = \"ceil_div(ceil_div(n, TILE), GROUP)\"\nblock = \"GROUP\"\n")));
}

TEST_F(Drafts, CudasDynamicSharedMemory) {
  EXPECT_THAT(draft(R"(
    extern "C" __global__ void flip(double* y, int n) {
      extern __shared__ double kept[];
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      kept[threadIdx.x] = i < n ? y[i] : 0;
      __syncthreads();
      if (i < n) y[i] = kept[blockDim.x - 1 - threadIdx.x];
    })",
                    "", "flip.cu"),
              HasSubstr("shared = \"8 * GROUP\"  # Check"));
}

TEST_F(Drafts, Saxpy) {
  EXPECT_EQ(draft(R"(
    #ifndef TILE
    #define TILE 2
    #endif
    __kernel void saxpy(__global float* y, __global const float* x, float a, int n) {
      for (int i = get_global_id(0) * TILE, j = 0; j < TILE && i < n; ++i, ++j) y[i] += a * x[i];
    })"),
            R"toml(format = 1
source = "my \"first\".cl"

[problem]
n = 1048576

[parameters]  # Check: a macro that changes the results goes in [define].
GROUP = { values = [32, 64, 128, 256], default = 64 }
TILE = { values = [1, 2, 4, 8], default = 2 }

[arguments]  # Check: the sizes, which are in elements.
y = { type = "float", size = "n", access = "in_out" }
x = { type = "float", size = "n" }
a = { type = "float", value = 1.0 }  # Check: the value.
n = { type = "int", value = "n" }

[[launch]]
kernel = "saxpy"
global = "round_up(ceil_div(n, TILE), GROUP)"
local = "GROUP"
)toml");
}

TEST_F(Drafts, TellTheSizesOfAProductApart) {
  draft(
      R"(kernel void product(int m, int n, int p, global float* a, global float* b, global float* c) {
             const int row = get_global_id(1), column = get_global_id(0);
             if (row >= m || column >= n) return;
             float sum = 0;
             for (int j = 0; j < p; ++j) sum += a[row * p + j] * b[j * n + column];
             c[row * n + column] = sum;
           })");
  for (const auto& [key, value] : {std::pair("m", 10), {"n", 100}, {"p", 7}}) {
    (*group_.mutable_problem())[key].set_integer(value);
  }
  const v1::Plan plan = make_plan(Task(group_), {{"GROUP_X", 16}, {"GROUP_Y", 4}});
  EXPECT_THAT(plan.launches(0).global(), ElementsAre(112, 12));
  EXPECT_EQ(plan.arguments(3).size_bytes(), 4 * 70);
  EXPECT_EQ(plan.arguments(4).size_bytes(), 4 * 700);
  EXPECT_EQ(plan.arguments(5).size_bytes(), 4 * 1000);
  EXPECT_EQ(plan.arguments(3).access(), v1::Argument::IN);
  EXPECT_EQ(plan.arguments(5).access(), v1::Argument::OUT);
}

TEST_F(Drafts, DoNotOverrunAKernelWithoutBounds) {
  EXPECT_THAT(draft("kernel void k(global int* v) { v[2 * get_global_id(0) + 1] = 0; }"),
              AllOf(HasSubstr(R"(size = "n")"), HasSubstr(R"x(global = "ceil_div(n, 2)")x"),
                    HasSubstr("ceil_div(n, 2) % GROUP == 0")));
}

TEST_F(Drafts, TakeTheGroupFromTheSource) {
  EXPECT_THAT(draft(R"(kernel void turn(global float* out, constant float* in, int rows, int cols) {
                         local float tile[TS][TS + 1];
                         const int x = get_local_id(0), y = get_local_id(1);
                         tile[y][x] = in[get_global_id(1) * cols + get_global_id(0)];
                         barrier(CLK_LOCAL_MEM_FENCE);
                         out[(get_group_id(0) * TS + y) * rows + get_group_id(1) * TS + x] = tile[x][y];
                       })"),
              AllOf(HasSubstr(R"(local = ["TS", "TS"])"), HasSubstr(R"(size = "rows * cols")"),
                    Not(HasSubstr("GROUP"))));
  EXPECT_THAT(draft(R"(__attribute__((reqd_work_group_size(W, 1, 1)))
                       kernel void k(global float* v, local uint* s, uint len) {
                         if (get_global_id(0) < len) v[get_global_id(0)] = s[get_local_id(0)];
                       })"),
              AllOf(HasSubstr(R"(s = { type = "uint", local = "W" })"),
                    HasSubstr(R"x(global = "round_up(len, W)")x")));
}

TEST_F(Drafts, FindOpenMacrosInHeadersToo) {
  folder_.write("names.h",
                "#ifndef NAMES_H\n#define NAMES_H 1\n#define JOIN(a, b) a##b\n"
                "#define NAME(a, b) JOIN(a, b)\n#endif\n");
  EXPECT_THAT(draft(R"(#include "names.h"
                       kernel void k(global REAL* v, int n) {
                         const int i = get_global_id(0);
                         if (i * WIDTH >= n) return;
                         NAME(float, WIDTH) x = NAME(vload, WIDTH)(i, v) * M_PI_F;
                       #if FAST
                         x = native_sin(x);
                       #endif
                         NAME(vstore, WIDTH)(x, i, v);
                       })"),
              AllOf(HasSubstr("FAST = [0, 1]"), HasSubstr("WIDTH = [2, 4, 8]"),
                    HasSubstr("REAL = \"'float'\""), HasSubstr("ceil_div(n, WIDTH)"),
                    Not(HasSubstr("float1")), Not(HasSubstr("NAMES_H")), Not(HasSubstr("M_PI"))));
}

TEST_F(Drafts, TellSwitchesFromSizesThatChangeTheResults) {
  EXPECT_THAT(draft(R"(#ifndef RADIUS
                       #define RADIUS 3
                       #endif
                       #ifndef STRATEGY
                       #define STRATEGY 1
                       #endif
                       kernel void blur(global float* out, global float* in, int n) {
                         const int i = get_global_id(0);
                         if (i >= n) return;
                         float sum = 0;
                       #if STRATEGY == 2
                       #pragma unroll
                       #elif STRATEGY == 1
                       #pragma unroll 1
                       #endif
                         for (int j = -RADIUS; j <= RADIUS; ++j) sum += in[clamp(i + j, 0, n - 1)];
                       #ifdef USE_MAD
                         out[i] = mad(sum, 2.0f, 1.0f);
                       #else
                         out[i] = sum * 2.0f + 1.0f;
                       #endif
                       })"),
              AllOf(HasSubstr("STRATEGY = { values = [0, 1, 2], default = 1 }"),
                    HasSubstr("radius = 3  # Check:"), HasSubstr(R"(RADIUS = "radius")"),
                    HasSubstr("define = { USE_MAD = 1 }"),
                    HasSubstr(R"(in = { type = "float", size = "n" })")));
}

TEST_F(Drafts, RunEveryKernelOfAFileInTurn) {
  draft(R"(kernel void fill(global float* v, int n) {
             if (get_global_id(0) < n) v[get_global_id(0)] = 1;
           }
           kernel void scale(global float* w, global const float* v, int n) {
             if (get_global_id(0) < n) w[get_global_id(0)] = 2 * v[get_global_id(0)];
           })");
  const auto& launches = group_.spec().variants(0).launches();
  ASSERT_EQ(launches.size(), 2);
  EXPECT_THAT(launches[0].arguments(), ElementsAre("v", "n"));
  EXPECT_THAT(launches[1].arguments(), ElementsAre("w", "v", "n"));
}

TEST_F(Drafts, ImagesSamplersAndStructs) {
  EXPECT_THAT(
      draft(R"(typedef struct { float gain; short mode; } Settings;
               kernel void other() {}
               kernel void k(read_only image2d_t in, write_only image2d_t out, sampler_t how,
                             Settings settings, global const Settings* more, float4 tint) {
                 const int2 at = (int2)(get_global_id(0), get_global_id(1));
                 write_imagef(out, at, settings.gain * more->gain * read_imagef(in, how, at));
               })",
            "k"),
      AllOf(HasSubstr(R"(out = { type = "float4", image = ["width", "height"], access = "out" })"),
            HasSubstr("how = { sampler = "), HasSubstr(R"(hex = "0000000000000000")")));
}

TEST_F(Drafts, FallBackOnTheSignature) {
  const std::string text = draft_spec(
      folder_.write("k.cl", "kernel void k(global float* v, int n) { again: goto again; }"), "");
  EXPECT_THAT(text, AllOf(HasSubstr("it uses goto"), HasSubstr(R"(access = "in_out")")));
  EXPECT_EQ(load_spec_file(folder_.write("k.toml", text)).spec.arguments_size(), 2);
}

TEST_F(Drafts, SayWhatIsWrong) {
  expect_refusal("kernel void add() {} kernel void scale() {}", "scal", "did you mean 'scale'");
  expect_refusal("void helper() {}", "", "no __kernel");
  expect_refusal("kernel void k(global float* v", "", "found the end");
  expect_refusal("kernel void k(read_only image3d_t v) {}", "", "image3d_t");
  EXPECT_THROW(draft_spec(folder_.path(), ""), BadInput);
}

}  // namespace
}  // namespace shortlist::kernels
