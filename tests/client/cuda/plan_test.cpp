// CUDA plans, on the stand-in driver or, with SHORTLIST_TEST_GPU=1, on a real one.

#include <bit>
#include <future>

#include "shortlist/c.h"
#include "tests/client/app.h"
#include "tests/client/cuda_app.h"
#include "tests/support/cuda_stand_in.h"

namespace shortlist::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using Code = Error::Code;

// Long enough for a tuning on a busy machine.
constexpr double kPatienceSeconds = 300;

Floats all(float value) { return Floats(kCudaLength, value); }

CUstream_st* special_stream(uintptr_t handle) { return std::bit_cast<CUstream_st*>(handle); }

class CudaApp : public ::testing::Test {
 protected:
  static CUctx_st* start() {
    if (std::getenv("SHORTLIST_TEST_GPU") == nullptr) use_cuda_stand_in();
    return use_primary_context();
  }
  CudaApp() {
    setenv("SHORTLIST_HOME", (folder_.path() / "home").c_str(), 1);
    unsetenv("SHORTLIST_SERVER");
  }
  CUstream_st* stream() const { return stream_.get(); }

  TemporaryFolder folder_;
  CUctx_st* context_ = start();
  std::shared_ptr<CUstream_st> stream_ = make_stream();
  DeviceFloats y_{all(1)};
  DeviceFloats x_{all(3)};
  DeviceFloats gains_{{10, 5}};
};

TEST_F(CudaApp, CompilesTheDefaultWithNoDaemonAndLaunchesOnAnyStream) {
  CudaPlan plan = Client().tune_cuda(stream(), cuda_axpy());
  EXPECT_EQ(plan.origin(), Origin::kDefault);
  EXPECT_THAT(plan.notes(), Contains(HasSubstr("no daemon answers")));
  plan.launch({y_.get(), x_.get()});
  EXPECT_THAT(y_.read(), Each(7));
  plan.set("alpha", 1);
  for (const uintptr_t handle : {0, 1, 2})
    plan.launch({y_.get(), x_.get()}, special_stream(handle));
  EXPECT_THAT(y_.read(), Each(16));
}

TEST_F(CudaApp, NeedsNoCurrentContextAndLeavesNone) {
  const Client client;
  for (CUstream_st* used : {stream(), special_stream(0), special_stream(1), special_stream(2)}) {
    y_.write(all(0));
    const auto app = [&] {
      client.tune_cuda(used, cuda_stages()).launch({y_.get(), x_.get(), gains_.get()});
      CUctx_st* current = context_;
      driver().context_get_current(&current);
      return current;
    };
    EXPECT_EQ(std::async(std::launch::async, app).get(), nullptr);
    EXPECT_THAT(y_.read(), Each(35));
  }
}

TEST_F(CudaApp, NamesMistakes) {
  const Client client;
  const CudaPlan plan = client.tune_cuda(stream(), cuda_axpy());
  EXPECT_THAT([&] { plan.launch({y_.get()}); }, Fails(Code::kBadInput, "(y, x)"));
  EXPECT_THAT(([&] { plan.launch({y_.get(), nullptr}); }), Fails(Code::kBadInput, "'x' is null"));
  EXPECT_THAT([&] { plan.Plan::launch({}); }, Fails(Code::kBadInput, "the plan is for CUDA"));
  EXPECT_THAT([&] { client.tune_cuda(stream(), "gemm"); },
              Fails(Code::kBadInput, "gemm is written for OpenCL"));
  EXPECT_THAT(
      [&] {
        client.tune_cuda(stream(), cuda_axpy().scalar("more", "int", 1).scalar("n", "long", 1));
      },
      Fails(Code::kBadInput, "takes 4"));
  const Spec broken = Spec::cuda("__global__ void f() { oops; }").cuda_launch({"f", {1}, {1}});
  EXPECT_THAT([&] { client.tune_cuda(stream(), broken); }, Fails(Code::kCuda, "oops"));
  EXPECT_THAT(([] { axpy().cuda_launch({"f", {1}, {1}}); }), Fails(Code::kBadInput, "Spec::cuda"));
  EXPECT_THAT(y_.read(), Each(1));
}

TEST_F(CudaApp, CopiesMisalignedBuffersInAGraphToo) {
  const CudaPlan plan = Client().tune_cuda(stream(), cuda_axpy());
  const DeviceFloats y(all(1), 4);
  const DeviceFloats x(all(3), 8);
  plan.launch({y.get(), x.get()});
  EXPECT_THAT(y.read(), Each(7));
  plan.launch({y.get(), y.get()});
  EXPECT_THAT(y.read(), Each(21));
  const Graph graph(stream(), [&] { plan.launch({y.get(), x.get()}); });
  graph.launch(stream());
  graph.launch(stream());
  EXPECT_THAT(y.read(), Each(33));
  EXPECT_THAT(([&] { plan.launch({y.get(), y.get() + 12}); }),
              Fails(Code::kBadInput, "'y' must be aligned to 16 bytes: it overlaps 'x'"));
}

// The second plan fills half of the variable, and would see the first plan's other half.
TEST_F(CudaApp, GivesEachPlanItsOwnSymbols) {
  const Client client;
  const Spec spec = Spec::cuda(R"(
      __device__ float held[2];
      __global__ void look(float* y) { y[threadIdx.x] = held[0] + 100 * held[1]; })")
                        .size("count", 1)
                        .buffer("y", "float", kCudaLength, {.access = Access::kOut})
                        .buffer("given", "float", "count")
                        .symbol("held")
                        .cuda_launch({"look", {1}, {kCudaLength}});
  const CudaPlan both = client.tune_cuda(stream(), spec, {{"count", 2}});
  const CudaPlan first = client.tune_cuda(stream(), spec);
  both.launch({y_.get(), gains_.get()});
  EXPECT_THAT(y_.read(), Each(510));
  first.launch({y_.get(), x_.get()});
  EXPECT_THAT(y_.read(), Each(3));
}

TEST_F(CudaApp, KeepsEachPlansLimitOnSharedMemory) {
  const Client client;
  const Spec spec = Spec::cuda(R"(__global__ void fill(float* y) { y[threadIdx.x] = 4; })")
                        .size("bytes", 64)
                        .buffer("y", "float", kCudaLength, {.access = Access::kOut})
                        .cuda_launch({"fill", {1}, {kCudaLength}, {}, "", "bytes"});
  const CudaPlan large = client.tune_cuda(stream(), spec, {{"bytes", 60000}});
  const CudaPlan small = client.tune_cuda(stream(), spec);
  large.launch({y_.get()});
  EXPECT_THAT(y_.read(), Each(4));
}

TEST_F(CudaApp, SharesAPlanWithScratchAmongThreadsAndStreams) {
  const CudaPlan plan = Client().tune_cuda(stream(), cuda_stages());
  const auto app = [&](float gain, bool has_own_stream) {
    use_primary_context();
    const auto own = make_stream();
    const DeviceFloats y(all(0));
    const DeviceFloats gains({gain, 1});
    for (int i = 0; i < 5; ++i) {
      plan.launch({y.get(), x_.get(), gains.get()}, has_own_stream ? own.get() : special_stream(2));
    }
    EXPECT_THAT(y.read(), Each(3 * gain + 1));
  };
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) threads.emplace_back(app, static_cast<float>(i), i % 2 == 0);
}

TEST_F(CudaApp, MakesAndDropsPlansDuringACapture) {
  const Client client;
  std::optional<CudaPlan> plan;
  const Graph graph(stream(), [&] {
    Client().tune_cuda(stream(), cuda_stages());
    plan = client.tune_cuda(stream(), cuda_stages());
    plan->launch({y_.get(), x_.get(), gains_.get()});
  });
  EXPECT_THAT(y_.read(), Each(1));
  gains_.write({2, 1});
  graph.launch(stream());
  EXPECT_THAT(y_.read(), Each(7));
}

TEST_F(CudaApp, OutlivesTheAppsContext) {
  const Client client;
  for (int round = 0; round < 2; ++round) {
    CUctx_st* own = nullptr;
    call_driver("cuCtxCreate_v2", &own, 0U, 0);
    const CudaPlan plan = client.tune_cuda(nullptr, cuda_axpy());
    {
      const DeviceFloats y(all(1));
      plan.launch({y.get(), y.get()});
      EXPECT_THAT(y.read(), Each(3));
    }
    call_driver("cuCtxDestroy_v2", own);
  }
}

TEST_F(CudaApp, LaunchesTheMeasuredChoiceFromC) {
  const RunningDaemon daemon;
  shortlist_client* client = nullptr;
  shortlist_kernel* kernel = nullptr;
  shortlist_plan* plan = nullptr;
  ASSERT_EQ(shortlist_client_create(nullptr, &client), SHORTLIST_OK);
  ASSERT_EQ(shortlist_kernel_from_text(R"(
      format = 1
      backend = "cuda"
      problem.n = 512
      parameters.BLOCK = [32, 64]
      launch = [{ kernel = "axpy", grid = "n // 4 // BLOCK", block = "BLOCK" }]
      [arguments]
      y = { type = "float", size = "n", access = "in_out" }
      x = { type = "float", size = "n" }
      alpha = { type = "float", value = 2 }
      n = { type = "int", value = "n" })",
                                       kCudaAxpy, &kernel),
            SHORTLIST_OK);
  ASSERT_EQ(shortlist_tune_cuda(client, stream(), kernel, "n=256", nullptr, &plan), SHORTLIST_OK)
      << shortlist_last_error();
  EXPECT_EQ(shortlist_plan_origin(plan), SHORTLIST_MEASURED);
  const DeviceFloats misaligned(all(3), 4);
  const std::array buffers{std::bit_cast<void*>(y_.get()), std::bit_cast<void*>(misaligned.get())};
  EXPECT_EQ(shortlist_plan_launch_cuda(plan, stream(), 2, buffers.data()), SHORTLIST_OK);
  EXPECT_THAT(y_.read(), Each(7));
  EXPECT_EQ(shortlist_plan_launch_cuda(plan, stream(), 2, nullptr), SHORTLIST_BAD_INPUT);
  EXPECT_EQ(shortlist_plan_launch(plan, 0, nullptr, 0, nullptr, nullptr), SHORTLIST_BAD_INPUT);
  shortlist_plan_release(plan);
  shortlist_kernel_release(kernel);
  shortlist_client_release(client);
}

TEST_F(CudaApp, KeepsAGraphValidWhenATuningEndsDuringItsCapture) {
  const Client client;
  const CudaPlan plan = client.tune_cuda(stream(), cuda_stages(), {}, {.background = true});
  const auto launch = [&] { plan.launch({y_.get(), x_.get(), gains_.get()}); };
  const Graph early(stream(), launch);
  ASSERT_EQ(plan.config().at("WASTE"), 2000);
  const RunningDaemon daemon;
  const Graph meanwhile(stream(), [&] {
    EXPECT_TRUE(plan.wait_for_tuning(kPatienceSeconds));
    launch();
    EXPECT_EQ(plan.origin(), Origin::kMeasured);
    launch();
  });
  EXPECT_EQ(plan.config().at("WASTE"), 0);
  launch();
  EXPECT_THAT(y_.read(), Each(35));
  for (const Graph* graph : {&early, &meanwhile}) {
    y_.write(all(0));
    graph->launch(stream());
    EXPECT_THAT(y_.read(), Each(35));
  }
  EXPECT_EQ(Client().tune_cuda(nullptr, cuda_stages()).origin(), Origin::kCached);
}

}  // namespace
}  // namespace shortlist::testing
