#include "server/worker/backend.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <optional>

#include "kernels/device/query.h"
#include "kernels/program/packing.h"
#include "server/worker/build_log.h"
#include "server/worker/opencl/context.h"
#include "server/worker/opencl/devices.h"

namespace shortlist::worker {
namespace {

// Of the kernels whose names start with `prefix`.
v1::CompilerReport report(const cl::Device& device, const std::string& log,
                          const std::vector<cl::Kernel>& kernels, const std::string& prefix) {
  v1::CompilerReport report = read_report(log);
  for (const cl::Kernel& kernel : kernels) {
    if (!kernel.getInfo<CL_KERNEL_FUNCTION_NAME>().starts_with(prefix)) continue;
    report.set_local_bytes(std::max<uint64_t>(
        report.local_bytes(), kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(device)));
    report.set_private_bytes(std::max<uint64_t>(
        report.private_bytes(), kernel.getWorkGroupInfo<CL_KERNEL_PRIVATE_MEM_SIZE>(device)));
  }
  return report;
}

// NVIDIA's driver says nothing of a program that it finds in its cache. With a comment that no
// cache has seen, the same PTX is assembled again.
std::string full_log(const OpenClContext& context, v1::Program program, const cl::Program& built) {
  std::string log = built.getBuildInfo<CL_PROGRAM_BUILD_LOG>(context.handle);
  if (program.build_options().find("-cl-nv-verbose") == std::string::npos ||
      read_report(log).has_registers())
    return log;
  program.mutable_binary()->insert(
      0, fmt::format("// {} {}\n", getpid(),
                     std::chrono::system_clock::now().time_since_epoch().count()));
  return context.load_or_compile(program).getBuildInfo<CL_PROGRAM_BUILD_LOG>(context.handle);
}

void build_program(const OpenClContext& context, const Build& request, Response& response) {
  v1::Program& program = *response.mutable_program() = request.program();
  cl::Program built = context.compile(program.source(), program.build_options());
  // PoCL generates its machine code only now.
  const std::vector<unsigned char> binary = built.getInfo<CL_PROGRAM_BINARIES>().at(0);
  program.set_binary(binary.data(), binary.size());

  const std::string log = full_log(context, program, built);
  std::vector<cl::Kernel> kernels;
  if (built.getInfo<CL_PROGRAM_NUM_KERNELS>() > 0) built.createKernels(&kernels);
  *program.mutable_report() = report(context.handle, log, kernels, "");
  for (size_t i = 0; i < request.members(); ++i) {
    const std::string prefix = kernels::pack_prefix(i);
    *response.add_reports() = report(context.handle, lines_about(log, prefix), kernels, prefix);
  }
}

class OpenClBackend : public Backend {
 public:
  void list_devices(Response& response) const override {
    translated([&] {
      const std::vector<cl::Device> devices = all_devices();
      for (const cl::Device& device : devices) {
        *response.add_devices() = kernels::query_device(device());
      }
      for (const std::string& note : driver_notes(devices)) response.add_notes(note);
    });
  }

  void open(const Open& request, Response& response) override {
    translated([&] {
      const std::vector<cl::Device> devices = all_devices();
      if (request.index() >= devices.size()) return;
      *response.add_devices() = context_.emplace(devices[request.index()]).device();
    });
  }

  void build(const Build& request, Response& response) const override {
    translated([&] { build_program(context_.value(), request, response); });
  }

  const Context& context() const override { return context_.value(); }

 private:
  std::optional<OpenClContext> context_;
};

}  // namespace

std::unique_ptr<Backend> make_opencl_backend() { return std::make_unique<OpenClBackend>(); }

}  // namespace shortlist::worker
