// All that can be checked of the corpus's CUDA kernels, and of the held-out ones, with no GPU.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>

#include "kernels/base/records.h"
#include "kernels/cuda/compiler.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "kernels/spec/problem_text.h"

namespace shortlist::kernels {
namespace {

namespace fs = std::filesystem;

// Of a block on Hopper, which the kernels are written for.
constexpr uint64_t kMaxThreads = 1024;
constexpr uint64_t kMaxSharedBytes = uint64_t{227} << 10;

std::vector<fs::path> kernels_under(const fs::path& root) {
  std::vector<fs::path> folders;
  for (const auto& file : fs::recursive_directory_iterator(root)) {
    if (file.path().filename() == "kernel.cu") folders.push_back(file.path().parent_path());
  }
  return folders;
}

std::vector<fs::path> corpus() { return kernels_under("datasets/corpus"); }
std::vector<fs::path> held_out() { return kernels_under("tests/benchmarks/gpu/unseen_cuda"); }

Task task_for(const fs::path& folder, const std::string& problem = "") {
  v1::Group group;
  *group.mutable_spec() = load_spec_file(folder / "spec.toml").spec;
  *group.mutable_problem() = to_proto(parse_problem(problem));
  return Task(group);
}

void expect_plans(const Task& task, size_t fewest, size_t most) {
  EXPECT_EQ(default_config(task).note, "");
  const Space space(task);
  EXPECT_GE(space.size(), fewest);
  EXPECT_LE(space.size(), most);
  for (size_t row = 0; row < space.size(); ++row) {
    const v1::Plan plan = make_plan(task, space.config(row));
    for (const v1::PlanLaunch& launch : plan.launches()) {
      const auto& block = launch.local();
      ASSERT_LE(std::reduce(block.begin(), block.end(), uint64_t{1}, std::multiplies()),
                kMaxThreads);
      ASSERT_LE(launch.shared_bytes(), kMaxSharedBytes);
    }
  }
}

TEST(CudaCorpus, EveryConfigOfBothProblemsHasAPlanThatFitsABlock) {
  ASSERT_FALSE(corpus().empty());
  for (const fs::path& folder : corpus()) {
    SCOPED_TRACE(folder);
    const auto field = nlohmann::json::parse(std::ifstream(folder.parent_path() / "problems.json"));
    const std::vector<std::string> problems = field.at(folder.filename().string()).at("gpu");
    EXPECT_EQ(problems.size(), 2);
    for (const std::string& problem : problems) expect_plans(task_for(folder, problem), 300, 3000);
  }
}

TEST(CudaCorpus, TheHeldOutSpacesAreSmallEnoughToTimeWhole) {
  ASSERT_FALSE(held_out().empty());
  for (const fs::path& folder : held_out()) {
    SCOPED_TRACE(folder);
    expect_plans(task_for(folder), 400, 1500);
  }
}

TEST(CudaCorpus, EachDefaultConfigAndReferenceCompiles) {
  v1::Device hopper;
  hopper.set_architecture("sm_90");
  const cuda::Compiler compiler(hopper);
  for (const auto& folders : {corpus(), held_out()}) {
    for (const fs::path& folder : folders) {
      SCOPED_TRACE(folder);
      const Task task = task_for(folder);
      const Config config = default_config(task).config;
      for (v1::Plan plan : {make_plan(task, config), make_reference_plan(task, config).value()}) {
        compiler.compile(*plan.mutable_program());
        EXPECT_FALSE(plan.program().binary().empty());
      }
    }
  }
}

}  // namespace
}  // namespace shortlist::kernels
