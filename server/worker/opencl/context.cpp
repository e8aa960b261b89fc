#include "server/worker/opencl/context.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "kernels/program/packing.h"
#include "server/worker/opencl/build_log.h"

namespace shortlist::worker {

const std::map<std::string_view, std::string_view>& worker_files();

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
std::string full_log(const Context& context, v1::Program program, const cl::Program& built) {
  std::string log = built.getBuildInfo<CL_PROGRAM_BUILD_LOG>(context.device);
  if (program.build_options().find("-cl-nv-verbose") == std::string::npos ||
      read_report(log).has_registers())
    return log;
  program.mutable_binary()->insert(
      0, fmt::format("// {} {}\n", getpid(),
                     std::chrono::system_clock::now().time_since_epoch().count()));
  return context.load(program).getBuildInfo<CL_PROGRAM_BUILD_LOG>(context.device);
}

}  // namespace

std::string describe(const cl::Error& error) {
#define NAMED(code) {code, #code}
  static const std::map<cl_int, const char*> names{
      NAMED(CL_DEVICE_NOT_AVAILABLE),
      NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      NAMED(CL_OUT_OF_RESOURCES),
      NAMED(CL_OUT_OF_HOST_MEMORY),
      NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
      NAMED(CL_BUILD_PROGRAM_FAILURE),
      NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
      NAMED(CL_INVALID_VALUE),
      NAMED(CL_INVALID_CONTEXT),
      NAMED(CL_INVALID_COMMAND_QUEUE),
      NAMED(CL_INVALID_MEM_OBJECT),
      NAMED(CL_INVALID_IMAGE_SIZE),
      NAMED(CL_INVALID_SAMPLER),
      NAMED(CL_INVALID_BUILD_OPTIONS),
      NAMED(CL_INVALID_KERNEL_NAME),
      NAMED(CL_INVALID_ARG_VALUE),
      NAMED(CL_INVALID_ARG_SIZE),
      NAMED(CL_INVALID_KERNEL_ARGS),
      NAMED(CL_INVALID_WORK_GROUP_SIZE),
      NAMED(CL_INVALID_WORK_ITEM_SIZE),
      NAMED(CL_INVALID_OPERATION),
      NAMED(CL_INVALID_BUFFER_SIZE),
      NAMED(CL_INVALID_GLOBAL_WORK_SIZE)};
#undef NAMED
  const auto name = names.find(error.err());
  return fmt::format("{}: {} ({})", error.what(), name != names.end() ? name->second : "error",
                     error.err());
}

double elapsed_ms(const cl::Event& first, const cl::Event& last) {
  const auto nanoseconds =
      static_cast<int64_t>(last.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                           first.getProfilingInfo<CL_PROFILING_COMMAND_START>());
  return static_cast<double>(std::max<int64_t>(nanoseconds, 1)) / 1e6;
}

Context::Context(const cl::Device& chosen)
    : device(chosen), context(chosen), queue(context, chosen, CL_QUEUE_PROFILING_ENABLE) {}

cl::Program Context::compile(const std::string& source, const std::string& options) const {
  cl::Program program(context, source);
  program.build(std::vector{device}, options.c_str());
  return program;
}

cl::Program Context::load(const v1::Program& program) const {
  if (program.binary().empty()) return compile(program.source(), program.build_options());
  try {
    cl::Program loaded(context, {device},
                       cl::Program::Binaries{{program.binary().begin(), program.binary().end()}});
    loaded.build(std::vector{device}, program.build_options().c_str());
    return loaded;
  } catch (const cl::Error&) {
    return compile(program.source(), program.build_options());
  }
}

const cl::Program& Context::embedded(std::string_view file, const std::string& options) const {
  cl::Program& program = embedded_[fmt::format("{} {}", file, options)];
  if (program() == nullptr) program = compile(std::string(worker_files().at(file)), options);
  return program;
}

void build(const Context& context, const Build& request, Response& response) {
  v1::Program& program = *response.mutable_program() = request.program();
  const auto start = std::chrono::steady_clock::now();
  cl::Program built = context.compile(program.source(), program.build_options());
  // PoCL generates its machine code only now.
  const std::vector<unsigned char> binary = built.getInfo<CL_PROGRAM_BINARIES>().at(0);
  const auto took = std::chrono::steady_clock::now() - start;
  program.set_compile_ms(static_cast<double>(took / std::chrono::microseconds(100)) / 10);
  program.set_binary(binary.data(), binary.size());

  const std::string log = full_log(context, program, built);
  std::vector<cl::Kernel> kernels;
  if (built.getInfo<CL_PROGRAM_NUM_KERNELS>() > 0) built.createKernels(&kernels);
  *program.mutable_report() = report(context.device, log, kernels, "");
  for (size_t i = 0; i < request.members(); ++i) {
    const std::string prefix = kernels::pack_prefix(i);
    *response.add_reports() = report(context.device, lines_about(log, prefix), kernels, prefix);
  }
}

bool is_programs_fault(const cl::BuildError& error) {
  return error.err() == CL_BUILD_PROGRAM_FAILURE || error.err() == CL_INVALID_BUILD_OPTIONS ||
         error.err() == CL_INVALID_BINARY;
}

std::string build_log(const cl::BuildError& error) {
  const cl::BuildLogType logs = error.getBuildLog();
  const std::string log = logs.empty() ? "" : tidy_log(logs.front().second);
  return log.empty() ? describe(error) : log;
}

}  // namespace shortlist::worker
