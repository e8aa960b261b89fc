#include "server/worker/opencl/bound_plan.h"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>

#include "kernels/base/did_you_mean.h"

namespace shortlist::worker {
namespace {

cl::NDRange range(const google::protobuf::RepeatedField<uint64_t>& sizes) {
  if (sizes.empty()) return cl::NullRange;
  if (sizes.size() == 1) return {sizes[0]};
  if (sizes.size() == 2) return {sizes[0], sizes[1]};
  return {sizes[0], sizes[1], sizes[2]};
}

cl::Sampler make_sampler(const Context& context, const v1::Sampler& sampler) {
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

cl::Kernel make_kernel(const Context& context, const cl::Program& program,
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
  const cl_ulong needs = kernel.getWorkGroupInfo<CL_KERNEL_LOCAL_MEM_SIZE>(context.device);
  if (const cl_ulong has = context.device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(); needs > has) {
    throw LaunchError(fmt::format("kernel '{}' needs {} bytes of local memory, of the device's {}",
                                  launch.kernel(), needs, has));
  }
  return kernel;
}

}  // namespace

BoundPlan::BoundPlan(const Context& context, const v1::Plan& plan, const cl::Program& program,
                     const std::map<std::string, DeviceMemory>& memories, const BoundPlan* earlier)
    : context_(&context), plan_(&plan) {
  if (earlier != nullptr) scratch_ = earlier->scratch_;
  if (plan.launches().empty()) throw LaunchError("every launch's `when` is false");
  for (const v1::PlanLaunch& launch : plan.launches()) {
    cl::Kernel& kernel = kernels_.emplace_back(make_kernel(context, program, launch));
    for (int position = 0; position < launch.arguments_size(); ++position) {
      const v1::PlanArgument& argument = plan.arguments(launch.arguments(position));
      try {
        set_argument(kernel, position, argument, memories);
      } catch (const cl::Error& error) {
        throw LaunchError(fmt::format(
            "kernel '{}' refuses '{}' ({}) as its argument {}; check the order and the types: {}",
            launch.kernel(), argument.name(), argument.type(), position + 1, describe(error)));
      }
    }
  }
}

void BoundPlan::set_argument(cl::Kernel& kernel, cl_uint position, const v1::PlanArgument& argument,
                             const std::map<std::string, DeviceMemory>& memories) {
  if (argument.kind() == v1::Argument::SCALAR) {
    kernel.setArg(position, argument.value().size(), argument.value().data());
  } else if (argument.kind() == v1::Argument::LOCAL) {
    kernel.setArg(position, cl::Local(argument.size_bytes()));
  } else if (argument.kind() == v1::Argument::SAMPLER) {
    kernel.setArg(position, samplers_.emplace_back(make_sampler(*context_, argument.sampler())));
  } else if (argument.access() == v1::Argument::SCRATCH) {
    const DeviceMemory& scratch =
        scratch_.try_emplace(argument.name(), *context_, argument).first->second;
    if (scratch.layout().size_bytes() < argument.size_bytes()) {
      throw LaunchError(fmt::format("it takes {} bytes of '{}', but the kernels before it have {}",
                                    argument.size_bytes(), argument.name(),
                                    scratch.layout().size_bytes()));
    }
    kernel.setArg(position, scratch.handle());
  } else {
    kernel.setArg(position, memories.at(argument.name()).handle());
  }
}

BoundPlan::Run BoundPlan::enqueue() const {
  Run run;
  for (int i = 0; i < plan_->launches_size(); ++i) {
    const v1::PlanLaunch& launch = plan_->launches(i);
    try {
      context_->queue.enqueueNDRangeKernel(kernels_[i], cl::NullRange, range(launch.global()),
                                           range(launch.local()), nullptr, &run.last);
    } catch (const cl::Error& error) {
      if (error.err() == CL_INVALID_CONTEXT || error.err() == CL_INVALID_COMMAND_QUEUE ||
          error.err() == CL_DEVICE_NOT_AVAILABLE) {
        throw;
      }
      // With other codes, this throws if the fault is the context's and not this launch's.
      context_->queue.finish();
      throw LaunchError(fmt::format("kernel '{}' with global size {} and local size {}: {}",
                                    launch.kernel(), fmt::join(launch.global(), "x"),
                                    fmt::join(launch.local(), "x"), describe(error)));
    }
    if (i == 0) run.first = run.last;
  }
  return run;
}

}  // namespace shortlist::worker
