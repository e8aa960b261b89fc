#include "server/worker/profiling/bound_plan.h"

#include <fmt/core.h>

namespace shortlist::worker {

BoundPlan::BoundPlan(const Context& context, const v1::Plan& plan, const LoadedProgram& program,
                     const std::map<std::string, DeviceMemory>& memories,
                     const BoundPlan* earlier) {
  if (earlier != nullptr) scratch_ = earlier->scratch_;
  if (plan.launches().empty()) throw LaunchError("every launch's `when` is false");
  std::vector<bool> is_taken(plan.arguments_size());
  for (const v1::PlanLaunch& launch : plan.launches()) {
    for (const uint32_t index : launch.arguments()) is_taken[index] = true;
  }
  std::vector<Buffer> buffers(plan.arguments_size());
  for (int i = 0; i < plan.arguments_size(); ++i) {
    const v1::PlanArgument& argument = plan.arguments(i);
    const bool is_memory =
        argument.kind() == v1::Argument::BUFFER || argument.kind() == v1::Argument::IMAGE;
    if (!is_memory || (!is_taken[i] && argument.symbol().empty())) continue;
    buffers[i] = argument.access() == v1::Argument::SCRATCH ? scratch_for(context, argument)
                                                            : memories.at(argument.name()).handle();
  }
  launches_ = program.bind(plan, buffers);
}

const Buffer& BoundPlan::scratch_for(const Context& context, const v1::PlanArgument& argument) {
  try {
    const DeviceMemory& scratch =
        scratch_.try_emplace(argument.name(), context, argument).first->second;
    if (scratch.layout().size_bytes() >= argument.size_bytes()) return scratch.handle();
    throw LaunchError(fmt::format("it takes {} bytes of '{}', but the kernels before it have {}",
                                  argument.size_bytes(), argument.name(),
                                  scratch.layout().size_bytes()));
  } catch (const DeviceError& error) {
    throw LaunchError(fmt::format("the scratch buffer '{}' of {} bytes cannot be made: {}",
                                  argument.name(), argument.size_bytes(), error.what()));
  }
}

}  // namespace shortlist::worker
