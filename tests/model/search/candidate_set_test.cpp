#include <gmock/gmock.h>

#include <set>

#include "kernels/base/records.h"
#include "kernels/spec/loading/load.h"
#include "model/search/prediction.h"
#include "model/search/strategy.h"

namespace shortlist::testing {
namespace {

using kernels::Config;
using ::testing::ElementsAre;

kernels::Task task_with(const std::string& parameters, const std::string& body) {
  v1::Group group;
  *group.mutable_spec() =
      kernels::load_spec_text(
          "format = 1\n[parameters]\n" + parameters + R"(
      [arguments]
      y = { type = "float", size = 65536, access = "out" }
      [[launch]]
      kernel = "k"
      global = 65536
      local = 64)",
          "kernel void k(global float* y) {\n const int i = get_global_id(0);\n" + body + "\n}")
          .spec;
  group.mutable_device()->set_name("Card");
  group.mutable_device()->set_local_memory_bytes(49152);
  group.mutable_device()->set_registers_per_compute_unit(65536);
  return kernels::Task(group);
}

std::multiset<int64_t> values_of(const std::vector<Config>& configs, const std::string& name) {
  std::multiset<int64_t> values;
  for (const Config& config : configs) values.insert(config.at(name).integer());
  return values;
}

TEST(Candidates, HaveEachProgramAndLaunchOnce) {
  const kernels::Task task =
      task_with("ON = [0, 1]\nSIZE = [1, 2, 3]", "#if ON\ny[i] = SIZE;\n#endif");
  for (const char* name : {"guided", "top-k"}) {
    v1::Search search;
    search.set_strategy(name);
    EXPECT_THAT(values_of(model::make_strategy(search, {}, task, {})->propose(9), "ON"),
                ElementsAre(0, 1, 1, 1));
    for (const int size : {1, 2, 3}) {
      const auto strategy = model::make_strategy(search, {}, task, {});
      strategy->reserve({{"ON", 0}, {"SIZE", size}});
      EXPECT_THAT(values_of(strategy->propose(9), "ON"), ElementsAre(1, 1, 1));
    }
  }
}

TEST(Candidates, KeepWhatTheCallersOwnCodeMayUse) {
  const kernels::Task task = task_with("STREAMS = [1, 2, 3]", "y[i] = 0;");
  const auto kept = [&](uint32_t top_k, bool caller_times) {
    v1::Search search;
    search.mutable_budget()->set_top_k(top_k);
    return model::make_strategy(search, {}, task, {}, caller_times)->propose(9).size();
  };
  EXPECT_EQ(kept(2, /*caller_times=*/false), 1);
  EXPECT_EQ(kept(2, /*caller_times=*/true), 3);
  // The budget asks for every combination.
  EXPECT_EQ(kept(3, /*caller_times=*/false), 3);
}

kernels::Task cuda_task(const std::string& values, const std::string& shared,
                        const std::string& body, const std::string& architecture = "sm_90") {
  v1::Group group;
  *group.mutable_spec() =
      kernels::load_spec_text("format = 1\nbackend = \"cuda\"\n[parameters]\nP = " + values + R"(
      [arguments]
      y = { type = "float", size = 65536, access = "out" }
      [[launch]]
      kernel = "k"
      grid = 1024
      block = 64
      shared = )" + shared,
                              "__global__ void k(float* y) {\n" + body + "\n}")
          .spec;
  group.mutable_device()->set_name("Card");
  group.mutable_device()->set_backend("cuda");
  group.mutable_device()->set_architecture(architecture);
  group.mutable_device()->set_local_memory_bytes(100000);
  return kernels::Task(group);
}

TEST(Candidates, FitCudasSharedMemory) {
  const auto kept = [](const kernels::Task& task) {
    return values_of(model::make_strategy({}, {}, task, {})->propose(9), "P");
  };
  const std::string sizes = "[49152, 60000, 100001]";
  const std::string use = "y[0] = t[threadIdx.x];";
  const std::string fixed = "__shared__ char t[P];" + use;
  EXPECT_THAT(kept(cuda_task(sizes, "0", fixed)), ElementsAre(49152, 60000));
  EXPECT_THAT(kept(cuda_task(sizes, "0", fixed, "sm_120")), ElementsAre(49152, 60000));
  EXPECT_THAT(kept(cuda_task(sizes, "0", fixed, "sm_89")), ElementsAre(49152));
  EXPECT_THAT(kept(cuda_task(sizes, "50000", fixed)), ElementsAre(49152));
  EXPECT_THAT(kept(cuda_task(sizes, "\"P\"", "extern __shared__ char t[];" + use, "sm_89")),
              ElementsAre(49152, 60000));
}

TEST(Candidates, FitLocalMemory) {
  const auto tiles = [](const std::string& values, const std::string& use) {
    const kernels::Task task = task_with("TILE = " + values, "local float t[TILE];\n" + use);
    return values_of(model::make_strategy({}, {}, task, {})->propose(9), "TILE");
  };
  EXPECT_THAT(tiles("[64, 12288, 12289]", "y[i] = t[i % 64];"), ElementsAre(64, 12288));
  // A compiler drops an array that is not used.
  EXPECT_THAT(tiles("[64, 20000]", "y[i] = TILE < 100 ? t[i % 64] : 0;"), ElementsAre(64, 20000));
  // If none fits, the driver is left to say so.
  EXPECT_THAT(tiles("[20000, 30000]", "y[i] = t[i % 64];"), ElementsAre(20000, 30000));
}

TEST(Candidates, OfAHugeSpaceIncludeTheBestByTheirCounts) {
  const kernels::Task task = task_with(
      "A = 'range(1, 41)'\nB = 'range(1, 41)'\nC = 'range(1, 41)'",
      "float s = y[i];\nfor (int j = 0; j < 50 * (A + B + C); ++j) s = s * s + 1;\ny[i] = s;");
  EXPECT_EQ(kernels::from_proto(model::predict({}, task, 1).at(0).config()),
            (Config{{"A", 1}, {"B", 1}, {"C", 1}}));
}

TEST(Guided, RanksBuiltConfigsByTheirRealRegisters) {
  const kernels::Task task = task_with("A = [1, 2]",
                                       "float s = 0;\n#pragma unroll 1\nfor (int j = 0; j < 99; "
                                       "++j) s += A * y[i + 64 * j];\ny[i] = s;");
  for (const size_t lean : {0, 1}) {
    const auto strategy = model::make_strategy({}, {}, task, {});
    std::vector<model::Candidate> ready;
    for (const Config& config : strategy->propose(2)) {
      ready.push_back({config, 1});
      ready.back().report.set_registers(ready.size() == lean + 1 ? 32 : 255);
    }
    EXPECT_EQ(strategy->pick(ready), lean);
  }
}

}  // namespace
}  // namespace shortlist::testing
