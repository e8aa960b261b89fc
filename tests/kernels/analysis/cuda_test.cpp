// CUDA's source features, against those of OpenCL twins and against counts worked out on paper.

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <filesystem>

#include "kernels/analysis/signature.h"
#include "kernels/base/error.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "tests/kernels/analysis/subject.h"

namespace shortlist::kernels {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::NanSensitiveDoubleEq;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

const std::string kParameters = "(float* out, const float* __restrict__ a, const float* b, int n)";

Subject cuda(const std::string& source, const std::string& kernel = "k", Settings macros = {}) {
  return {.source = source, .macros = std::move(macros), .backend = v1::CUDA, .kernel = kernel};
}

// As `on_line`.
Subject cuda_line(const std::string& body, const std::string& before = "") {
  return cuda(before + "\nextern \"C\" __global__ void k" + kParameters +
              "{ const int i = blockIdx.x * blockDim.x + threadIdx.x, l = threadIdx.x;\n" + body +
              "\n}\n");
}

Subject on_a_square(Subject subject) {
  subject.global = {"n", "n"};
  subject.local = {"16", "16"};
  return subject;
}

// Every feature and every count, in the order of their fields.
std::vector<double> figures(const Subject& subject) {
  SourceFeatures features = subject.features();
  const auto pattern = static_cast<double>(features.pattern);
  const auto of_item =
      std::bit_cast<std::array<double, sizeof features / sizeof(double)>>(features);
  const auto counts =
      std::bit_cast<std::array<double, sizeof(LaunchCounts) / sizeof(double)>>(subject.counts());
  std::vector<double> all{pattern};
  all.insert(all.end(), of_item.begin() + 1, of_item.end());
  all.insert(all.end(), counts.begin(), counts.end());
  return all;
}

void expect_twins(const Subject& in_cuda, const Subject& in_opencl) {
  EXPECT_THAT(figures(in_cuda), Pointwise(NanSensitiveDoubleEq(), figures(in_opencl)))
      << in_cuda.source;
}

TEST(CudaTwins, OfStatements) {
  const std::vector<std::pair<std::string, std::string>> twins{
      {"for (int j = i; j < 8 * n; j += gridDim.x * blockDim.x) out[j] += 2 * __ldg(a + j);",
       "for (int j = i; j < 8 * n; j += get_global_size(0)) out[j] += 2 * a[j];"},
      {"out[i] = __expf(a[i]) + sqrtf(fabsf(b[i])) + fminf(a[0], __fdividef(1.f, b[0]));",
       "out[i] = native_exp(a[i]) + sqrt(fabs(b[i])) + fmin(a[0], 1.f / b[0]);"},
      {"out[i] = __fmaf_rn(a[i], b[i], 1.f) + __popc(__float_as_uint(a[1])) + float(n);",
       "out[i] = fma(a[i], b[i], 1.f) + popcount(as_uint(a[1])) + (float)n;"},
      {"const auto v = reinterpret_cast<const float4*>(a)[i];"
       "reinterpret_cast<float2&>(out[2 * i]) = make_float2(v.x + v.y, v.z * v.w);",
       "const float4 v = ((__global const float4*)a)[i];"
       "*(__global float2*)&out[2 * i] = (float2)(v.x + v.y, v.z * v.w);"},
      {"const __half2* h = (const __half2*)a; out[i] = __low2float(__hfma2(h[i], h[0], h[1]));",
       "__global const half2* h = (__global const half2*)a; out[i] = (float)fma(h[i], h[0], "
       "h[1]);"},
      {"__shared__ int bins[8]; atomicAdd(&bins[l % 8], 1); __syncthreads();"
       "if (l < 8) atomicMax((int*)out + l, bins[l]);",
       "__local int bins[8]; atomic_add(&bins[l % 8], 1); barrier(CLK_LOCAL_MEM_FENCE);"
       "if (l < 8) atomic_max((__global int*)out + l, bins[l]);"},
      {"float x = a[i]; for (int d = warpSize / 2; d > 0; d >>= 1) x += __shfl_down_sync(~0u, x, "
       "d);"
       "if (l % 32 == 0) out[i / 32] = x;",
       "float x = a[i]; for (int d = 16; d > 0; d >>= 1) x += sub_group_shuffle_down(x, d);"
       "if (l % 32 == 0) out[i / 32] = x;"},
      {"__shared__ alignas(16) float4 t[64]; __pipeline_memcpy_async(&t[l], (const float4*)a + i, "
       "16);"
       "__pipeline_commit(); __pipeline_wait_prior(0); out[i] = t[63 - l].x;",
       "__local float4 t[64]; t[l] = *((__global const float4*)a + i); out[i] = t[63 - l].x;"},
      {"float r[4]; for (float& x : r) x = a[i]; if (int j = i & 0b11; j > 0) out[i] = r[0];",
       "float r[4]; for (int j = 0; j < 4; ++j) r[j] = a[i]; if ((i & 3) > 0) out[i] = r[0];"},
      {"auto at = [&](auto j) { return a[i + j]; }; float& o = out[i]; o = at(0) + at(1) + at(2);",
       "out[i] = a[i + 0] + a[i + 1] + a[i + 2];"},
  };
  for (const auto& [in_cuda, in_opencl] : twins)
    expect_twins(cuda_line(in_cuda), on_line(in_opencl));
}

TEST(CudaTwins, OfATiledProductWrittenAsATemplate) {
  Subject in_cuda = on_a_square(cuda(R"(
#include <cuda_runtime.h>
    namespace blas {
    template <typename T, int N> __device__ __forceinline__ void
    add_products(T& sum, const T (&left)[N], const T* right, int pitch = N) {
      #pragma unroll
      for (int j = 0; j < N; ++j) sum += left[j] * right[j * pitch];
    }
    template <int SIDE, class Real, bool PADDED = true>
    __global__ void __launch_bounds__(SIDE * SIDE) k(Real* out, const Real* a, const Real* b, int n) {
      static_assert(SIDE > 0, "a tile has a size");
      constexpr int kPitch = SIDE + (PADDED ? PAD : 0);
      using Index = int;
      __shared__ Real left[SIDE][SIDE], right[SIDE][kPitch];
      const Index x = threadIdx.x + blockDim.x * blockIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
      Real sum{};
      for (Index t = 0; t < n; t += SIDE) {
        left[threadIdx.y][threadIdx.x] = a[y * n + t + threadIdx.x];
        right[threadIdx.y][threadIdx.x] = b[(t + threadIdx.y) * n + x];
        __syncthreads();
        add_products(sum, left[threadIdx.y], &right[0][threadIdx.x], kPitch);
        __syncthreads();
      }
      out[y * n + x] = static_cast<Real>(sum);
    }
    })",
                                     "blas::k<SIDE, float>"));
  Subject in_opencl = on_square(R"(
    __local float left[SIDE][SIDE], right[SIDE][SIDE + PAD];
    float sum = 0;
    for (int t = 0; t < n; t += SIDE) {
      left[ly][lx] = a[y * n + t + lx];
      right[ly][lx] = b[(t + ly) * n + x];
      barrier(CLK_LOCAL_MEM_FENCE);
      #pragma unroll
      for (int j = 0; j < SIDE; ++j) sum += left[ly][j] * (&right[0][lx])[j * (SIDE + PAD)];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[y * n + x] = sum;)");
  for (const auto& [side, pad] : {std::pair(16, 0), {16, 1}, {32, 1}}) {
    in_cuda.macros = in_opencl.macros = {{"SIDE", side}, {"PAD", pad}};
    expect_twins(in_cuda, in_opencl);
    EXPECT_EQ(in_cuda.features().float_operations, 2 * 1024);
    EXPECT_EQ(in_cuda.features().pattern, Pattern::kDenseProduct);
    EXPECT_EQ(in_cuda.counts().local_bytes, 4 * side * (2 * side + pad));
  }
}

TEST(CudaTwins, OfConstantMemory) {
  const std::string body =
      "float s = 0; for (int j = 0; j < 9; ++j) s += a[i + j] * taps[j]; out[i] = s;";
  const Subject in_cuda = cuda_line(body, "__constant__ float taps[9];");
  expect_twins(in_cuda, on_line(body, "__constant float taps[9] = {1};"));
  EXPECT_EQ(in_cuda.features().constant_loads, 9);
  EXPECT_EQ(in_cuda.features().pattern, Pattern::kStencil);
}

// The value that a constant expression has, by how often it makes a loop run.
double value_of(const std::string& expression, const std::string& before, int size = 8) {
  Subject subject =
      cuda_line("for (int j = 0; j < " + expression + "; ++j) out[i + j * n] = 0;", before);
  subject.macros = {{"SIZE", size}};
  return subject.features().global_stores;
}

TEST(CudaConstants, AreWorkedOutForEachConfig) {
  const std::string source = R"(
    constexpr int halvings(int n) { return n <= 1 ? 0 : 1 + halvings(n / 2); }
    __host__ __device__ constexpr int digits(int n) { int d = 0; while (n) { n /= 10; d++; } return d; }
    template <int N> struct Square { static constexpr int value = N * N; };
    template <> struct Square<4> { enum { value = 5 }; };
    template <int N> constexpr int twice = 2 * N;
    template <int N> __device__ int sum_to() { if constexpr (N == 0) return 0; else return N + sum_to<N - 1>(); }
    template <int N> __device__ int steps() { return 1 + steps<N / 2>(); }
    template <> __device__ int steps<0>() { return 0; }
    template <class T, int N> struct alignas(sizeof(T) * 4) Pack { T v[N]; };
    constexpr int local = 3;
    enum class Mode : char { kOff, kOn = SIZE, kNext };
    namespace outer::inner { const int kSize = 1'000 / SIZE; }
    namespace near = outer::inner;)";
  const std::vector<std::tuple<std::string, int, int>> cases{
      {"halvings(SIZE)", 3, 2},
      {"digits(SIZE * 20)", 3, 2},
      {"Square<SIZE>::value", 64, 5},
      {"twice<twice<SIZE>>", 32, 16},
      {"twice<(SIZE >> 1)>", 8, 4},
      {"sum_to<SIZE>()", 36, 10},
      {"steps<SIZE>()", 4, 3},
      {"sizeof(Pack<short, SIZE + 1>)", 24, 16},
      {"int(Mode::kNext)", 9, 5},
      {"decltype(Square<SIZE>())::value", 64, 5},
      {"sizeof(char[local * SIZE])", 24, 12},
      {"near::kSize", 125, 250},
      {"sizeof(std::conditional_t<SIZE == 8, float3, double2>)", 12, 16},
      {"1 + std::is_same<size_t, unsigned long long>::value + std::is_same_v<int, float>", 2, 2}};
  for (const auto& [expression, at_eight, at_four] : cases) {
    EXPECT_EQ(value_of(expression, source, 8), at_eight) << expression;
    EXPECT_EQ(value_of(expression, source, 4), at_four) << expression;
  }
}

TEST(CudaFunctions, AreChosenByTheirArguments) {
  const std::string source = R"(
    __device__ int pick(int) { return 1; }
    __device__ int pick(float) { return 2; }
    __device__ int pick(const float*) { return 3; }
    __device__ int pick(float2, int more = 4) { return more; }
    template <class T> __device__ int pick(T) { return 5; }
    struct Seven { __device__ int operator()(int by) const; __device__ operator int() { return 7; } };
    __device__ int Seven::operator()(int by) const { return 7 * by; }
    __device__ int later(int value = 6);
    __device__ int later(int value) { return value; }
    template <class F> __device__ auto apply(F f) { return f(2); })";
  EXPECT_EQ(value_of("pick(n)", source), 1);
  EXPECT_EQ(value_of("pick(1.f * n)", source), 2);
  EXPECT_EQ(value_of("pick(a + 1)", source), 3);
  EXPECT_EQ(value_of("pick(float2{1, 2})", source), 4);
  EXPECT_EQ(value_of("pick(1.0)", source), 5);
  EXPECT_EQ(value_of("pick<int>(1)", source), 5);
  EXPECT_EQ(value_of("apply(Seven{})", source), 14);
  EXPECT_EQ(value_of("later(Seven())", source), 7);
  EXPECT_EQ(value_of("later()", source), 6);
}

TEST(CudaFunctions, MayOverloadOperatorsAndIntrinsics) {
  const SourceFeatures features = cuda_line(R"(
    float3 v = ((const float3*)a)[i];
    v += fminf(v * 2.f, v);
    out[i] = v.x;)",
                                            R"(
    __device__ float3 operator*(float3 v, float s) { return {v.x * s, v.y * s, v.z * s}; }
    __device__ void operator+=(float3& v, const float3& w) { v.x += w.x; v.y += w.y; }
    __device__ float3 fminf(float3 v, float3 w) { return make_float3(fminf(v.x, w.x), v.y, v.z); })")
                                      .features();
  EXPECT_EQ(features.float_operations, 3 + 2 + 1);
  EXPECT_EQ(features.global_traffic_bytes, 12 + 4);
}

TEST(CudaStructs, KeepTheirSizesAndPointers) {
  const std::string source = R"(
    struct Plain { const float* data; int pitch; __device__ float at(int y) const { return data[y * pitch]; } };
    template <class T> class View {
      T* data_; int pitch_;
     public:
      __device__ View(T* data, int pitch) : data_(data), pitch_{pitch} {}
      __device__ T& operator[](int y) const { return data_[y * pitch_]; }
    };)";
  EXPECT_EQ(cuda_line("Plain p{a, 4}; if (p.at(i) > 0) return;", source).counts().global_segments,
            4);
  EXPECT_EQ(cuda_line("View<float> v(out, 2); v[i] = 0;", source).counts().global_segments, 2);
  EXPECT_EQ(
      cuda_line("__shared__ float t[512]; View<float>(t, 8)[l] = 0;", source).counts().local_passes,
      8);
  EXPECT_EQ(cuda_line("__shared__ float s[64], t[64]; float* both[2] = {s, t}; both[n % 2][l] = 0;")
                .features()
                .local_stores,
            1);
}

TEST(CudaGroups, SynchroniseAndReduce) {
  const SourceFeatures features =
      cuda_line(R"(
    auto block = cg::this_thread_block();
    cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
    const float sum = cg::reduce(tile, a[block.group_index().x * 64 + block.thread_rank()], cg::plus<float>());
    block.sync();
    sync(tile);
    if (tile.thread_rank() == 0) out[i / 16] = sum;)",
                "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;")
          .features();
  EXPECT_EQ(features.barriers, 1);
  EXPECT_EQ(features.float_operations, 2 * 4);
  EXPECT_EQ(features.coalesced_share, 1);
  EXPECT_EQ(features.pattern, Pattern::kReduction);
}

// A warp multiplies 16 by 16 tiles along a row and a column of n.
Subject tile_product(const std::string& left) {
  return cuda_line(R"(
    __shared__ half staged[16][64 + PAD];
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0.f);
    for (int t = 0; t < n; t += 16) {
      load_matrix_sync(left, )" +
                       left + R"();
      load_matrix_sync(right, (const half*)b + t, n);
      mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(out + blockIdx.x * 16, sum, n, mem_row_major);)",
                   "#include <mma.h>\nusing namespace nvcuda::wmma;");
}

TEST(TensorCores, CountAsTrafficAndTensorWork) {
  Subject subject = tile_product("(const half*)a + t, n");
  subject.macros = {{"PAD", 0}};
  const LaunchCounts counts = subject.counts();
  EXPECT_EQ(counts.tensor_instructions, 2 * 64);
  EXPECT_EQ(counts.float_instructions, 0);
  EXPECT_EQ(subject.features().float_operations, 0);
  EXPECT_EQ(counts.requested_bytes, 64 * 2 * 16 * 16 * 2 + 16 * 16 * 4);
  EXPECT_EQ(counts.global_segments, 8 * (64 * 2 * 4 + 4));
  EXPECT_EQ(counts.register_bytes, 16 + 16 + 32);
}

TEST(TensorCores, MeetBankConflictsWithoutPadding) {
  Subject subject = tile_product("&staged[0][t % 64], 64 + PAD");
  for (const auto& [pad, passes] : {std::pair(0, 32), {8, 4}, {16, 8}}) {
    subject.macros = {{"PAD", pad}};
    EXPECT_EQ(subject.counts().local_accesses, 64);
    EXPECT_EQ(subject.counts().local_passes, 64 * passes);
  }
}

TEST(InlineAssembly, CountsAsWhatItDoes) {
  const Subject subject = cuda_line(R"(
    __shared__ uint4 t[64];
    unsigned r[4], address = __cvta_generic_to_shared(t + l);
    float d[4] = {};
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;\n" :: "r"(address), "l"(a + 4 * i));
    asm volatile("cp.async.wait_all;" ::: "memory");
    asm("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(r[0]), "=r"(r[1]) : "r"(address));
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(r[0]), "r"(r[1]), "r"(r[0]));
    asm("ex2.approx.f32 %0, %1;" : "=f"(d[0]) : "f"(d[1]));
    asm("ld.global.nc.v2.f32 {%0, %1}, [%2];" : "=f"(d[2]), "=f"(d[3]) : "l"(b + 2 * i));
    out[i] = d[0];)");
  EXPECT_EQ(subject.features().global_traffic_bytes, 16 + 8 + 4);
  EXPECT_EQ(subject.features().local_traffic_bytes, 16 + 8);
  EXPECT_EQ(subject.features().special_operations, 1);
  EXPECT_EQ(subject.counts().tensor_instructions, 0.5);
  EXPECT_EQ(subject.counts().local_passes, 4 + 2);
}

TEST(CudaLaunches, AddDynamicSharedMemory) {
  Subject subject =
      cuda_line("extern __shared__ float t[]; __shared__ int s[4]; out[i] = t[l] + s[0];");
  subject.shared = "100000";
  EXPECT_EQ(subject.counts().local_bytes, 100016);
  EXPECT_EQ(subject.counts().static_local_bytes, 16);
  EXPECT_EQ(subject.features().local_loads, 2);
}

TEST(CudaLaunches, AreToldApartByAllThatReachesThem) {
  const auto differ = [](Subject subject, const std::string& name) {
    subject.macros = {{name, 1}};
    const size_t first = subject.analyse().plan_hash;
    EXPECT_NE(first, 0);
    subject.macros = {{name, 2}};
    return subject.analyse().plan_hash != first;
  };
  Subject plain = cuda_line("out[i] = 0;");
  EXPECT_FALSE(differ(plain, "P"));
  EXPECT_TRUE(differ(plain, "CUB_SWITCH"));
  EXPECT_TRUE(differ(cuda("template <int> __global__ void k" + kParameters + "{}", "k<P>"), "P"));
  plain.shared = "P";
  EXPECT_TRUE(differ(plain, "P"));
  plain.cluster = {std::exchange(plain.shared, "")};
  EXPECT_TRUE(differ(plain, "P"));
}

TEST(CudaSources, FollowTheDevicesArchitecture) {
  const Subject subject = cuda_line("#if __CUDA_ARCH__ >= 900\n__syncthreads();\n#endif");
  for (const auto& [architecture, barriers] : {std::pair("sm_86", 0), {"sm_120", 1}}) {
    v1::Device device;
    device.set_architecture(architecture);
    EXPECT_EQ(subject.analyse(device).features.barriers, barriers);
  }
}

TEST(CudaSources, NeedBeReadableOnlyWhereTheKernelGoes) {
  const std::string rest = R"(
    template <class... All> __device__ int count(All... all) { return (all + ...); }
    std::vector<int> sizes{1, 2};
    extern "C" { int main() { k<<<1, 2>>>(new float[4]); } })";
  EXPECT_EQ(cuda_line("out[i] = 0;", rest).features().global_stores, 1);
  for (const char* body :
       {"out[i] = count(1, 2);", "out[i] = cub::Sum()(1, 2);", "out[i] = unheard_of(a);",
        "out[i] = endless<0>();", "Endless<0> e;", "goto end;"}) {
    const Subject subject = cuda_line(body, rest + R"(
      template <int N> __device__ int endless() { return endless<N + 1>() + endless<N + 2>(); }
      template <int N> struct Endless { Endless<N + 1> one; Endless<N + 2> other; };)");
    EXPECT_NE(subject.analyse().failure, "") << body;
    EXPECT_EQ(subject.analyse().plan_hash, 0);
  }
}

v1::Plan plan_of(const Subject& subject) { return make_plan(subject.task(), subject.macros); }

TEST(CudaSignatures, AreCheckedOnceTheirTemplatesAreInstantiated) {
  const std::string source =
      "template <class T> __global__ void k(T* out, const uint4* a, void* b, bool n) {}";
  EXPECT_NO_THROW(check_argument_types(plan_of(cuda(source, "k<float>")), {}));
  EXPECT_THAT([&] { check_argument_types(plan_of(cuda(source, "k<double>")), {}); },
              ThrowsMessage<BadInput>(HasSubstr("declares `double* out`")));
  EXPECT_NO_THROW(check_argument_types(plan_of(cuda(source, "k<thrust::complex<float>>")), {}));
}

TEST(CudaSignatures, TellHalfFromBfloat16) {
  const auto check = [](const std::string& declared, const std::string& given) {
    v1::Plan plan =
        plan_of(cuda("template <class T> __global__ void k(T* out, void* a, void* b, int n) {}",
                     "k<" + declared + ">"));
    plan.mutable_arguments(0)->set_type(given);
    check_argument_types(plan, {});
  };
  EXPECT_NO_THROW(check("__nv_bfloat162", "bfloat16"));
  EXPECT_NO_THROW(check("__half", "half"));
  EXPECT_THROW(check("__half", "bfloat16"), BadInput);
  EXPECT_THROW(check("__nv_bfloat16", "half"), BadInput);
}

TEST(CudaSignatures, NeedNoMoreAlignmentThanTheirAccesses) {
  const auto alignments = [](const std::string& body) {
    v1::Plan plan = plan_of(cuda_line(
        body, "struct __align__(8) Pair { float x, y; }; struct Held { const void* p; };"));
    set_alignments(plan, {});
    return std::array{plan.arguments(0).alignment_bytes(), plan.arguments(1).alignment_bytes(),
                      plan.arguments(2).alignment_bytes()};
  };
  EXPECT_THAT(
      alignments("*(float3*)out = {((const Pair*)a)->x, (float)((const double4*)b)->x, 0};"),
      ElementsAre(4, 8, 16));
  EXPECT_THAT(alignments("extern __shared__ char t[]; out[i] = reinterpret_cast<float4*>(t)->x;"),
              ElementsAre(4, 4, 4));
  EXPECT_THAT(alignments("Held h{a}; out[i] = ((const float4*)h.p)->x;"), ElementsAre(0, 0, 0));
}

TEST(CudaCorpus, IsReadInEveryPartOfItsSpaces) {
  constexpr size_t kSamples = 12;
  int kernels = 0;
  int on_tensor_cores = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator("datasets/corpus")) {
    if (file.path().filename() != "kernel.cu") continue;
    v1::Group group;
    *group.mutable_spec() = load_spec_file(file.path().parent_path() / "spec.toml").spec;
    const Space space{Task(group)};
    const SourceAnalyser analyser(space.task());
    ConfigAnalysis analysis;
    for (size_t i = 0; i < kSamples; ++i) {
      const Config config = space.config((space.size() - 1) * i / (kSamples - 1));
      analysis = analyser.analyse(space.task().point(config));
      ASSERT_EQ(analysis.failure, "") << file.path() << to_string(config);
      EXPECT_GT(analysis.launches[0].counts.memory_bytes, 0) << file.path();
    }
    ++kernels;
    on_tensor_cores += analysis.launches[0].counts.tensor_instructions > 0 ? 1 : 0;
  }
  EXPECT_GE(kernels, 15);
  EXPECT_GE(on_tensor_cores, 3);
}

}  // namespace
}  // namespace shortlist::kernels
