// How many bytes cross the bus while a problem is prepared and its configs are tried.

#include <gmock/gmock.h>

#include "kernels/spec/loading/load.h"
#include "server/worker/opencl/context.h"
#include "server/worker/profiling/profiler.h"
#include "tests/server/worker/watched_context.h"
#include "tests/support/cpu_device.h"

namespace shortlist::worker {
namespace {

using ::testing::HasSubstr;

constexpr size_t kBufferBytes = 16 << 20;
// Both guard zones of the four buffers.
constexpr size_t kGuardBytes = 4 * 2 * (16 << 10);

constexpr const char* kSpec = R"(
  format = 1
  parameters.UNUSED = [0]
  launch = [{ kernel = "k", global = "2**22", local = 64 }]
  [arguments]
  y = { type = "float", size = "2**22", access = "out" }
  x = { type = "float", size = "2**22", random = [-1, 1] }
  same = { type = "float", size = "2**22", copy_of = "x" }
  ones = { type = "int", size = "2**22", access = "in_out", value = 1, expected.value = 1 }
  factor = { type = "float", value = 1 }
  wrong_from = { type = "int", value = 0 })";

constexpr const char* kSource = R"(
  __kernel void k(__global float* y, __global float* x, __global float* same, __global int* ones,
                  float factor, int wrong_from) {
    const int i = get_global_id(0);
    y[i] = i >= wrong_from ? 7 : factor * (x[i] + same[i] * ones[i]);
  })";

class Traffic : public ::testing::Test {
 protected:
  void prepare() {
    context_.large_bytes = kBufferBytes;
    Prepare request;
    *request.mutable_group()->mutable_spec() = kernels::load_spec_text(kSpec, kSource).spec;
    *request.mutable_group()->mutable_device() = context_.device();
    plan_ = kernels::make_plan(kernels::Task(request.group()), {{"UNUSED", 0}});
    profiler_.emplace(context_, request, [](Step::Kind, size_t, size_t) {});
    Measure adoption;
    adoption.set_adopt(true);
    ASSERT_EQ(measure(1, INT32_MAX, adoption), "");
  }

  // The message of a wrong result, or "" for a right one.
  std::string measure(float factor, int wrong_from, Measure request = {}) {
    *request.add_plans() = plan_;
    request.mutable_plans(0)->mutable_arguments(4)->set_value(&factor, sizeof factor);
    request.mutable_plans(0)->mutable_arguments(5)->set_value(&wrong_from, sizeof wrong_from);
    Response response;
    profiler_->measure(request, response);
    EXPECT_EQ(response.doubts_size(), 0);
    return response.trials(0).message();
  }

  size_t crossed_bytes() { return std::exchange(context_.crossed_bytes, 0); }

  testing::Watched<OpenClContext> context_{testing::cpu_device()};
  std::optional<Profiler> profiler_;
  v1::Plan plan_;
};

TEST_F(Traffic, OnlyVerdictsAndTheFirstWrongBlockCross) {
  prepare();
  EXPECT_LT(crossed_bytes(), 1 << 20);
  EXPECT_EQ(measure(1.00001F, INT32_MAX), "");
  EXPECT_LT(crossed_bytes(), kGuardBytes + 1024);
  EXPECT_THAT(measure(1, 3'000'000), HasSubstr("y[3000000] is 7 but should be"));
  // One block of the output and of the expected one.
  EXPECT_LT(crossed_bytes(), kGuardBytes + (132 << 10));
}

TEST_F(Traffic, AFullDeviceLeavesTheExpectedOutputsToTheHost) {
  context_.described.set_global_memory_bytes(12 * kBufferBytes);
  prepare();
  crossed_bytes();
  EXPECT_EQ(measure(1.00001F, INT32_MAX), "");
  EXPECT_GT(crossed_bytes(), 2 * kBufferBytes);
  EXPECT_THAT(measure(1, 3'000'000), HasSubstr("y[3000000] is 7 but should be"));
}

}  // namespace
}  // namespace shortlist::worker
