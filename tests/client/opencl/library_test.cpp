#include <future>

#include "client/core/backend.h"
#include "tests/client/app.h"

namespace shortlist::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using Code = Error::Code;
using Floats = std::vector<float>;

TEST_F(App, LaunchesATunedPlanOnItsOwnBuffers) {
  const RunningDaemon daemon;
  Plan plan = Client().tune(queue(), axpy(), {{"n", 3}});
  EXPECT_EQ(plan.origin(), Origin::kMeasured);
  EXPECT_THAT(plan.config().at("GROUP"), ::testing::AnyOf(Value(8), Value(16)));
  EXPECT_GT(plan.time_ms(), 0);
  EXPECT_LE(plan.time_ms(), plan.default_time_ms());

  cl_mem y = buffer({1, 1, 1, 1});
  cl_mem x = buffer({1, 2, 3});
  plan.launch({y, x}).wait();
  EXPECT_THAT(read(y, 4), ElementsAre(3, 5, 7, 1));
  plan.set("alpha", -0.5);
  plan.launch({y, x}).wait();
  EXPECT_THAT(read(y, 4), ElementsAre(2.5, 4, 5.5, 1));

  EXPECT_THAT([&] { plan.launch({y}); },
              Fails(Code::kBadInput, "takes 2 buffers and images (y, x), and the launch gives 1"));
  EXPECT_THAT(([&] { plan.launch({y, buffer({1, 2})}); }),
              Fails(Code::kBadInput, "'x' has 8 bytes, and this problem needs 12"));
  EXPECT_THAT(([&] { plan.launch({nullptr, x}); }), Fails(Code::kBadInput, "'y' is null"));
  EXPECT_THAT([&] { plan.set("alpah", 1); }, Fails(Code::kBadInput, "did you mean 'alpha'"));
  EXPECT_THAT([&] { plan.set("n", 1.5); }, Fails(Code::kBadInput, "the scalar 'n'"));
  EXPECT_THAT(([&] { plan.set("alpha", Bytes{"12", 2}); }),
              Fails(Code::kBadInput, "4 bytes, not 2"));
  EXPECT_THAT(([&] { Client().tune(queue(), axpy(), {{"n", 0}}); }),
              Fails(Code::kBadInput, "at least 1"));
  EXPECT_THAT(read(y, 4), ElementsAre(2.5, 4, 5.5, 1));
}

TEST_F(App, RemembersAnswersAndOutlivesTheDaemon) {
  const Client client;
  EXPECT_EQ(client.tune(queue(), axpy()).origin(), Origin::kDefault);

  std::optional<RunningDaemon> daemon(std::in_place);
  Plan first = client.tune(queue(), axpy());
  EXPECT_EQ(Client().tune(queue(), axpy()).origin(), Origin::kCached);

  daemon.reset();
  const Plan again = client.tune(queue(), axpy());
  EXPECT_EQ(again.origin(), Origin::kCached);
  EXPECT_EQ(again.config(), first.config());
  // Plans share no scalars.
  first.set("alpha", 100);
  cl_mem y = buffer(Floats(100, 0));
  again.launch({y, buffer(Floats(100, 1))}).wait();
  EXPECT_THAT(read(y, 100), Each(2));

  daemon.emplace();
  EXPECT_EQ(client.tune(queue(), axpy(), {}, {.force = true}).origin(), Origin::kMeasured);
}

TEST_F(App, GetsLeadingDimensionsToAllocateWith) {
  const RunningDaemon daemon;
  const Padding padding = Client().pad({{queue(), "gemv", {{"m", 50}, {"n", 9}}}}, {.top_k = 1});
  ASSERT_EQ(padding.outcomes.size(), 1);
  const int64_t lda = padding.outcomes[0].leading_dimensions.at("lda");
  EXPECT_EQ(lda, (50 + padding.multiple - 1) / padding.multiple * padding.multiple);
  EXPECT_GT(padding.outcomes[0].time_ms, 0);
}

TEST_F(App, SharesAClientAndAPlanAmongThreads) {
  const RunningDaemon daemon;
  const Client client;
  const Kernel kernel = axpy();
  const Plan shared = Client().tune(queue(), kernel);
  cl_mem x = buffer(Floats(100, 1));
  std::vector<cl_mem> outputs;
  std::vector<std::future<void>> threads;
  for (int i = 0; i < 4; ++i) {
    outputs.push_back(buffer(Floats(100, 0)));
    threads.push_back(std::async(std::launch::async, [&, y = outputs.back()] {
      for (int round = 0; round < 50; ++round) {
        shared.launch({y, x});
        client.tune(queue(), kernel).launch({y, x});
      }
    }));
  }
  for (auto& thread : threads) thread.get();
  for (cl_mem y : outputs) EXPECT_THAT(read(y, 100), Each(200));
}

// out[i] = 2 * in[n - 1 - i], in two launches through a scratch buffer.
Spec reverse() {
  return Spec("")
      .name("reverse")
      .size("n", 64)
      .buffer("out", "float", "n", {.access = Access::kOut})
      .buffer("in", "float", "n")
      .variant("staged", R"(
        __kernel void stage(__global float* staged, __global const float* in) {
          staged[get_global_id(0)] = FACTOR * in[get_global_id(0)];
        }
        __kernel void mirror(__global float* out, __global const float* staged) {
          out[get_global_id(0)] = staged[get_global_size(0) - 1 - get_global_id(0)];
        })")
      .define("FACTOR", 2)
      .buffer("staged", "float", "n", {.access = Access::kScratch})
      .launch({.kernel = "stage", .global = {"n"}, .arguments = {"staged", "in"}})
      .launch({.kernel = "mirror", .global = {"n"}, .arguments = {"out", "staged"}})
      .variant("wrong", "", "staged")
      .define("FACTOR", 3)
      .reference(R"(
        __kernel void direct(__global float* out, __global const float* in) {
          out[get_global_id(0)] = 2 * in[get_global_size(0) - 1 - get_global_id(0)];
        })")
      .launch({.kernel = "direct", .global = {"n"}});
}

cl_int status_of(const Event& event) {
  cl_int status = 0;
  clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return status;
}

TEST_F(App, OrdersLaunchesAndGuardsScratchOnAnyQueue) {
  const RunningDaemon daemon;
  for (const int properties : {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) {
    make_queue(properties);
    const Plan plan = Client().tune(queue(), reverse(), {{"n", 3}});
    EXPECT_EQ(plan.config().at("variant"), "staged");
    cl_mem first = buffer({0, 0, 0});
    cl_mem second = buffer({0, 0, 0});
    // PoCL compiles at the first launch, which would hold the later ones up by itself.
    plan.launch({first, buffer({9, 9, 9})}).wait();

    const Event gate(clCreateUserEvent(context_.get(), nullptr));
    const Event first_done = plan.launch({first, buffer({1, 2, 3})}, {gate.get()});
    const Event second_done = plan.launch({second, buffer({4, 5, 6})});
    clFlush(queue());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    EXPECT_GT(status_of(first_done), CL_COMPLETE);
    EXPECT_GT(status_of(second_done), CL_COMPLETE);

    clSetUserEventStatus(gate.get(), CL_COMPLETE);
    second_done.wait();
    EXPECT_THAT(read(first, 3), ElementsAre(6, 4, 2));
    EXPECT_THAT(read(second, 3), ElementsAre(12, 10, 8));
  }
}

TEST_F(App, PassesImagesSamplersStructsAndLocalMemory) {
  struct Affine {
    float scale;
    int offset;
  } affine{2, 1};
  Spec spec(R"(
    typedef struct { float scale; int offset; } Affine;
    __kernel void shift(__global float* out, __read_only image2d_t in, sampler_t edge,
                        __local float* row, Affine affine) {
      int x = get_local_id(0);
      row[x] = read_imagef(in, edge, (int2)(x + 1, 0)).x;
      barrier(CLK_LOCAL_MEM_FENCE);
      out[x] = affine.scale * row[2 - x] + affine.offset;
    })");
  spec.buffer("out", "float", 3, {.access = Access::kOut})
      .image("in", "float4", 3, 1)
      .sampler("edge", {.addressing = CL_ADDRESS_CLAMP})
      .local("row", "float", 3)
      .scalar("unused", "int", 0)
      .when("False")
      .scalar("affine", Bytes{&affine, sizeof affine})
      .launch({.kernel = "shift", .global = {3}, .local = {3}});
  const RunningDaemon daemon;
  Plan plan = Client().tune(queue(), spec);

  const auto image = [&](size_t width) {
    Floats pixels{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0};
    const cl_image_format format{CL_RGBA, CL_FLOAT};
    const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, 1};
    return client::create("clCreateImage", clCreateImage, context_.get(), CL_MEM_COPY_HOST_PTR,
                          &format, &shape, pixels.data());
  };
  cl_mem out = buffer({0, 0, 0});
  plan.launch({out, image(3).get()}).wait();
  EXPECT_THAT(read(out, 3), ElementsAre(1, 7, 5));
  affine = {10, 0};
  plan.set("affine", Bytes{&affine, sizeof affine});
  plan.launch({out, image(3).get()}).wait();
  EXPECT_THAT(read(out, 3), ElementsAre(0, 30, 20));

  EXPECT_THAT(([&] { plan.launch({out, out}); }), Fails(Code::kBadInput, "must be a 2-D image"));
  EXPECT_THAT(([&] { plan.launch({out, image(2).get()}); }), Fails(Code::kBadInput, "needs 3 x 1"));
  EXPECT_THAT([&] { plan.set("affine", 1); }, Fails(Code::kBadInput, "set it with Bytes"));
}

TEST_F(App, TunesOnItsOwnBytes) {
  // More than one message can hold.
  constexpr size_t kElements = 17'000'001;
  Floats data(kElements, 1);
  data.back() = 42;
  const std::string toml = R"(
    [parameters]
    BACK = [2, 1]
    [arguments]
    out = { type = "float", size = 1, access = "out" }
    in = { type = "float", size = 17000001 }
    [[launch]]
    kernel = "last"
    global = 1)";
  const std::string source = R"(
    __kernel void last(__global float* out, __global const float* in) { *out = in[17000001 - BACK]; })";
  const Kernel kernel = Kernel::from_toml("format = 1" + toml, source)
                            .with_fill("in", Bytes{data.data(), kElements * sizeof(float)});
  const RunningDaemon daemon;
  const Plan plan = Client().tune(queue(), kernel.with_expected("out", 42));
  EXPECT_EQ(plan.config().at("BACK"), 1);
  EXPECT_EQ(plan.default_time_ms(), std::nullopt);

  Floats few(100, 1);
  const Kernel stale = Kernel(axpy()).with_fill("x", Bytes{few.data(), sizeof(float) * few.size()});
  few[0] = 2;
  EXPECT_THAT([&] { Client().tune(queue(), stale); }, Fails(Code::kBadInput, "changed after"));
}

TEST(Kernel, SaysWhatIsWrongWithoutADaemon) {
  const auto bad = [](const std::string& words) { return Fails(Code::kBadInput, words); };
  EXPECT_THAT([] { return Kernel("gem"); }, bad("gemm"));
  EXPECT_THAT([] { return Kernel(Spec(kAxpy)); }, bad("call launch()"));
  EXPECT_THAT([] { return Kernel(axpy()).with_fill("alhpa", 1); }, bad("did you mean 'alpha'"));
  EXPECT_THAT([] { return Kernel(axpy()).with_fill("x", File{"absent.bin"}); }, bad("absent.bin"));
  EXPECT_THAT([] { axpy().hint("register", 1); }, bad("did you mean 'registers'"));
  EXPECT_THAT([] { axpy().parameter("TILE", {}); }, bad("at least one value"));
  EXPECT_THAT([] { axpy().variant("b", "", "a"); }, bad("must come before"));
  EXPECT_THAT([] { axpy().reference().condition("n > 1"); }, bad("a reference has no condition"));
}

TEST_F(App, BuildsForItsDeviceAloneAndFallsBackToTheSource) {
  v1::Program record;
  record.set_source("__kernel void one(__global float* out) { *out = VALUE; }");
  record.set_build_options("-DVALUE=1");
  record.set_binary(std::string(256, 'x'));
  const auto program = client::build_program(client::CommandQueue(queue()).context,
                                             client::CommandQueue(queue()).device, record);
  const auto kernel = client::create("clCreateKernel", clCreateKernel, program.get(), "one");
  cl_mem out = buffer({0});
  clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), static_cast<const void*>(&out));
  clEnqueueTask(queue(), kernel.get(), 0, nullptr, nullptr);
  EXPECT_THAT(read(out, 1), ElementsAre(1));

  // PoCL keeps one build status for all devices, but a binary for each.
  std::array<size_t, 2> built{};
  clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof built, built.data(), nullptr);
  EXPECT_EQ(std::ranges::count(built, 0), 1);
}

TEST(MatchDevice, TellsIdenticalCardsApart) {
  v1::ListDevicesResponse daemon;
  for (const std::string index : {"0", "1", "2"}) {
    v1::Device& card = *daemon.add_devices();
    card.set_name("Card");
    card.set_index(std::stoi(index));
    card.set_uuid("uuid-" + index);
    card.set_pci_address("0000:0" + index + ":00.0");
  }
  v1::Device own;
  own.set_name("Card");
  EXPECT_EQ(client::match_device(own, daemon).index(), 0);
  own.set_pci_address("0000:02:00.0");
  EXPECT_EQ(client::match_device(own, daemon).index(), 2);
  own.set_uuid("uuid-1");
  EXPECT_EQ(client::match_device(own, daemon).index(), 1);

  own.set_name("Other");
  own.clear_uuid();
  EXPECT_THAT([&] { client::match_device(own, daemon); },
              Fails(Code::kBadInput, "Other, but only [Card, Card, Card]"));
}

TEST(MatchDevice, TellsModelsOfOneNameApart) {
  const auto radeon = [](const std::string& architecture, uint32_t units) {
    v1::Device card;
    card.set_name("AMD Radeon Graphics");
    card.set_type("gpu");
    card.set_architecture(architecture);
    card.set_compute_units(units);
    return card;
  };
  v1::ListDevicesResponse daemon;
  *daemon.add_devices() = radeon("gfx1035", 6);
  *daemon.add_devices() = radeon("gfx1103", 4);
  v1::Device own = radeon("gfx1103", 12);
  own.set_reported_compute_units(6);
  EXPECT_THAT([&] { client::match_device(own, daemon); },
              Fails(Code::kBadInput, "another model of that name"));
  // As a daemon of the first release lists it.
  *daemon.add_devices() = radeon("gfx1103", 6);
  EXPECT_EQ(&client::match_device(own, daemon), &daemon.devices(2));
}

}  // namespace
}  // namespace shortlist::testing
