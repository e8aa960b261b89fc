#include "server/worker/opencl/launches.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <chrono>

#include "kernels/base/did_you_mean.h"

namespace shortlist::worker {
namespace {

cl::NDRange range(const google::protobuf::RepeatedField<uint64_t>& sizes) {
  if (sizes.empty()) return cl::NullRange;
  if (sizes.size() == 1) return {sizes[0]};
  if (sizes.size() == 2) return {sizes[0], sizes[1]};
  return {sizes[0], sizes[1], sizes[2]};
}

cl::Sampler make_sampler(const OpenClContext& context, const v1::Sampler& sampler) {
  static const std::map<v1::Sampler::Addressing, cl_addressing_mode> modes{
      {v1::Sampler::CLAMP_TO_EDGE, CL_ADDRESS_CLAMP_TO_EDGE},
      {v1::Sampler::CLAMP, CL_ADDRESS_CLAMP},
      {v1::Sampler::REPEAT, CL_ADDRESS_REPEAT},
      {v1::Sampler::MIRRORED_REPEAT, CL_ADDRESS_MIRRORED_REPEAT},
      {v1::Sampler::NONE, CL_ADDRESS_NONE}};
  return {context.context, static_cast<cl_bool>(sampler.normalized()),
          modes.at(sampler.addressing()),
          cl_filter_mode(sampler.linear() ? CL_FILTER_LINEAR : CL_FILTER_NEAREST)};
}

cl::Kernel make_kernel(const OpenClContext& context, const cl::Program& program,
                       const v1::PlanLaunch& launch) {
  cl_int status = CL_SUCCESS;
  cl::Kernel kernel(clCreateKernel(program(), launch.kernel().c_str(), &status));
  if (status == CL_INVALID_KERNEL_NAME) {
    std::vector<std::string> names;
    boost::split(names, program.getInfo<CL_PROGRAM_KERNEL_NAMES>(), boost::is_any_of(";"));
    throw LaunchError(fmt::format("the source has no kernel '{}': {}", launch.kernel(),
                                  kernels::suggest_spelling(launch.kernel(), names)));
  }
  if (status != CL_SUCCESS) throw LaunchError(describe(cl::Error(status, "clCreateKernel")));
  if (const int takes = kernel.getInfo<CL_KERNEL_NUM_ARGS>(); takes != launch.arguments_size()) {
    throw LaunchError(fmt::format("kernel '{}' takes {} arguments, but the spec gives {}",
                                  launch.kernel(), takes, launch.arguments_size()));
  }
  // PoCL aborts rather than refuse such a launch.
  const cl_ulong needs = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(context.handle);
  if (const cl_ulong has = context.handle.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(); needs > has) {
    throw LaunchError(fmt::format("kernel '{}' needs {} bytes of local memory, of the device's {}",
                                  launch.kernel(), needs, has));
  }
  return kernel;
}

// From the start of one finished command to the end of another. It is 0 or less if the driver does
// not know.
int64_t elapsed_ns(const cl::Event& first, const cl::Event& last) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  const cl_int status =
      clGetEventProfilingInfo(first(), CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
  if (status == CL_PROFILING_INFO_NOT_AVAILABLE) return 0;
  if (status != CL_SUCCESS) throw cl::Error(status, "clGetEventProfilingInfo");
  last.getProfilingInfo(CL_PROFILING_COMMAND_END, &end);
  return static_cast<int64_t>(end - start);
}

class OpenClLaunches : public Launches {
 public:
  OpenClLaunches(const OpenClContext& context, const cl::Program& program, const v1::Plan& plan,
                 std::span<const Buffer> buffers)
      : context_(context), plan_(plan) {
    // Here, since a build must not count against a run's time limit.
    if (plan.launches_size() > 1 && !context.holder) {
      context.holder.emplace(context.queue, context.compile(own_source("opencl/delay.cl"), ""));
    }
    for (const v1::PlanLaunch& launch : plan.launches()) {
      cl::Kernel& kernel = kernels_.emplace_back(make_kernel(context, program, launch));
      for (int position = 0; position < launch.arguments_size(); ++position) {
        const int index = static_cast<int>(launch.arguments(position));
        const v1::PlanArgument& argument = plan.arguments(index);
        try {
          set_argument(kernel, position, argument, buffers[index]);
        } catch (const cl::Error& error) {
          throw LaunchError(fmt::format(
              "kernel '{}' refuses '{}' ({}) as its argument {}; check the order and the types: {}",
              launch.kernel(), argument.name(), argument.type(), position + 1, describe(error)));
        }
      }
    }
  }

  void enqueue() const override {
    translated([&] { enqueue_all(); });
  }

  Timer enqueue_timed() const override {
    return translated([&]() -> Timer {
      if (context_.timers != OpenClContext::Timers::kWorking) {
        return [time_ms = run_and_try_timers()] { return time_ms; };
      }
      return [run = plan_.launches_size() > 1 ? enqueue_without_gaps() : enqueue_all()] {
        const int64_t nanoseconds = translated([&] { return elapsed_ns(run.first, run.last); });
        return static_cast<double>(std::max<int64_t>(nanoseconds, 1)) / 1e6;
      };
    });
  }

 private:
  struct Run {
    cl::Event first;
    cl::Event last;
  };

  void set_argument(cl::Kernel& kernel, cl_uint position, const v1::PlanArgument& argument,
                    const Buffer& buffer) {
    if (argument.kind() == v1::Argument::SCALAR) {
      kernel.setArg(position, argument.value().size(), argument.value().data());
    } else if (argument.kind() == v1::Argument::LOCAL) {
      kernel.setArg(position, cl::Local(argument.size_bytes()));
    } else if (argument.kind() == v1::Argument::SAMPLER) {
      kernel.setArg(position, samplers_.emplace_back(make_sampler(context_, argument.sampler())));
    } else if (argument.kind() == v1::Argument::IMAGE) {
      kernel.setArg(position, OpenClMemory::of(buffer).image);
    } else {
      kernel.setArg(position, OpenClMemory::of(buffer).buffer);
    }
  }

  // The device's time if it gives one, and otherwise the host's.
  double run_and_try_timers() const {
    context_.queue.finish();
    const auto start = std::chrono::steady_clock::now();
    const Run run = enqueue_all();
    context_.queue.finish();
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    const int64_t nanoseconds = elapsed_ns(run.first, run.last);
    // Drivers that have no timers give 0, or count their four stages as 0, 1, 2 and 3.
    const bool works = nanoseconds > kLeastCredibleNs;
    context_.timers = works ? OpenClContext::Timers::kWorking : OpenClContext::Timers::kSilent;
    return works ? static_cast<double>(nanoseconds) / 1e6 : took.count();
  }

  // The device is held for twice as long as the host has needed to enqueue them.
  Run enqueue_without_gaps() const {
    context_.holder.value().hold(kLeastHoldMs + 2 * enqueuing_ms_.value_or(0));
    const auto start = std::chrono::steady_clock::now();
    Run run = enqueue_all();
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    enqueuing_ms_ = std::min(enqueuing_ms_.value_or(kLongestEnqueuingMs), took.count());
    return run;
  }

  Run enqueue_all() const {
    Run run;
    for (int i = 0; i < plan_.launches_size(); ++i) {
      const v1::PlanLaunch& launch = plan_.launches(i);
      try {
        context_.queue.enqueueNDRangeKernel(kernels_[i], cl::NullRange, range(launch.global()),
                                            range(launch.local()), nullptr, &run.last);
      } catch (const cl::Error& error) {
        if (error.err() == CL_INVALID_CONTEXT || error.err() == CL_INVALID_COMMAND_QUEUE ||
            error.err() == CL_DEVICE_NOT_AVAILABLE) {
          throw;
        }
        // With other codes, this throws if the fault is the context's and not this launch's.
        context_.queue.finish();
        throw LaunchError(fmt::format("kernel '{}' with global size {} and local size {}: {}",
                                      launch.kernel(), fmt::join(launch.global(), "x"),
                                      fmt::join(launch.local(), "x"), describe(error)));
      }
      if (i == 0) run.first = run.last;
    }
    return run;
  }

  // No launch is this short.
  static constexpr int64_t kLeastCredibleNs = 100;
  // For the first launch to reach the device.
  static constexpr double kLeastHoldMs = 0.02;
  // A host that took longer was compiling, or was not running.
  static constexpr double kLongestEnqueuingMs = 50;

  const OpenClContext& context_;
  const v1::Plan& plan_;
  std::vector<cl::Kernel> kernels_;
  std::vector<cl::Sampler> samplers_;
  // The least that it has taken.
  mutable std::optional<double> enqueuing_ms_;
};

}  // namespace

std::unique_ptr<const Launches> OpenClProgram::bind(const v1::Plan& plan,
                                                    std::span<const Buffer> buffers) const {
  return translated(
      [&] { return std::make_unique<const OpenClLaunches>(context_, program_, plan, buffers); });
}

}  // namespace shortlist::worker
