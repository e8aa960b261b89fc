// OpenCL C and CUDA: includes, packing, the analysis, and the draft of a spec.

#include <array>

#include "kernels/analysis/draft/draft.h"
#include "kernels/analysis/source_features.h"
#include "kernels/program/packing.h"
#include "kernels/program/plan.h"
#include "kernels/spec/loading/load.h"
#include "tests/fuzz/target.h"
#include "tests/support/temporary_folder.h"

namespace {

constexpr std::string_view kSpec = R"(
[parameters]
TILE = [4]
[arguments]
out = { type = "float", size = 1024, access = "out" }
in = { type = "float", size = 1024 }
n = { type = "int", value = 1024 }
[[launch]]
kernel = "k"
global = 256
local = 64
)";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace shortlist;
  return testing::try_input(data, size, [](std::string_view source) {
    const bool is_cuda = source.find("__global__") != std::string_view::npos;
    const std::string spec = (is_cuda ? "backend = 'cuda'" : "") + std::string(kSpec);
    v1::Group group;
    *group.mutable_spec() = kernels::load_spec_text(spec, source).spec;
    const kernels::Task task(group);
    const kernels::Config config{{"TILE", 4}};
    kernels::SourceAnalyser(task).analyse(task.point(config));
    const v1::Plan plan = kernels::make_plan(task, config);
    kernels::pack(std::array{&plan, &plan});
    static const testing::TemporaryFolder folder;
    kernels::draft_spec(folder.write(is_cuda ? "k.cu" : "k.cl", source), "k");
  });
}
