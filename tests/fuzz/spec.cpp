// Native and T1 specs, from the file to a plan.

#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "tests/fuzz/target.h"
#include "tests/support/temporary_folder.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace shortlist;
  return testing::try_input(data, size, [](std::string_view text) {
    static const testing::TemporaryFolder folder;
    static const auto source = folder.write("k.cl", "__kernel void k() {}");
    v1::Group group;
    *group.mutable_spec() = kernels::load_spec_file(folder.write("spec", text)).spec;
    const kernels::Task task(group);
    kernels::memories(task);
    const kernels::Config config = kernels::default_config(task).config;
    task.shape(task.point(config));
    kernels::make_plan(task, config);
    kernels::make_reference_plan(task, config);
  });
}
