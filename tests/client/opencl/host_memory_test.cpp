// Buffers in the app's own memory never crash a plan.

#include "client/opencl/host_memory.h"

#include "tests/client/app.h"

namespace shortlist::testing {
namespace {

using ::testing::Each;

constexpr int kLength = 64;

// y += x, eight floats at a time.
Spec add() {
  return Spec(R"(
      __kernel void add(__global float* y, __global const float* x) {
        ((__global float8*)y)[get_global_id(0)] += vload8(get_global_id(0), x);
      })")
      .buffer("y", "float", kLength, {.access = Access::kInOut})
      .buffer("x", "float", kLength)
      .launch({.kernel = "add", .global = {kLength / 8}, .local = {1}});
}

class HostMemory : public App {
 protected:
  // Ones, which start that many bytes past a page's start.
  cl_mem hosted(size_t offset_bytes) {
    float* start = pages_.at(used_++).floats.data() + offset_bytes / sizeof(float);
    std::fill_n(start, kFloats, 1);
    return keep(client::create("clCreateBuffer", clCreateBuffer, context_.get(),
                               CL_MEM_USE_HOST_PTR, kFloats * sizeof(float), start));
  }

  cl_mem second_half(cl_mem whole) {
    const cl_buffer_region half{kFloats * sizeof(float) / 2, kFloats * sizeof(float) / 2};
    return keep(client::create("clCreateSubBuffer", clCreateSubBuffer, whole, CL_MEM_READ_WRITE,
                               CL_BUFFER_CREATE_TYPE_REGION, &half));
  }

 private:
  static constexpr size_t kFloats = 512;
  struct alignas(4096) Page {
    std::array<float, 2 * kFloats> floats;
  };

  cl_mem keep(client::Owned<cl_mem> memory) {
    return memories_.emplace_back(std::move(memory)).get();
  }

  std::vector<Page> pages_{16};
  size_t used_ = 0;
};

TEST_F(HostMemory, IsCopiedIfTheChoiceNeedsMoreAlignment) {
  const RunningDaemon daemon;
  for (const Origin origin : {Origin::kMeasured, Origin::kCached}) {
    const Plan plan = Client().tune(queue(), add());
    EXPECT_EQ(plan.origin(), origin);
    cl_mem x = hosted(4);
    for (cl_mem y : {hosted(32), hosted(16), second_half(hosted(4))}) {
      plan.launch({y, x}).wait();
      EXPECT_THAT(read(y, kLength), Each(2));
    }
  }
}

TEST_F(HostMemory, IsCopiedIfThePlanDoesNotKnowWhatItNeeds) {
  for (const int properties : {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    make_queue(properties);
    const Plan plan = Client().tune(queue(), add());
    ASSERT_EQ(plan.origin(), Origin::kDefault);
    cl_mem x = hosted(4);
    for (cl_mem y : {hosted(4), second_half(hosted(8)), x}) {
      const Event gate(clCreateUserEvent(context_.get(), nullptr));
      const Event first = plan.launch({y, x}, {gate.get()});
      const Event second = plan.launch({y, x}, {first.get()});
      clSetUserEventStatus(gate.get(), CL_COMPLETE);
      second.wait();
      EXPECT_THAT(read(y, kLength), Each(y == x ? 4 : 3));
    }
  }
}

TEST(AlignmentBound, IsTheWidestTypeThatTheSourceCanName) {
  const auto bound = [](const char* source, const char* options = "") {
    v1::Program program;
    program.set_source(source);
    program.set_build_options(options);
    return client::alignment_bound(program);
  };
  EXPECT_EQ(bound(kAxpy), 4);
  EXPECT_EQ(bound("global double*x, global float3* y"), 16);
  EXPECT_EQ(bound("global T* x", "-DT=int16"), 64);
  EXPECT_EQ(bound("#define VECTOR(n) float##n"), 128);
}

}  // namespace
}  // namespace shortlist::testing
