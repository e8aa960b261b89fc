#include "client/opencl/launcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "client/core/definition.h"
#include "client/opencl/released_memory.h"

namespace shortlist::client::opencl {
namespace {

cl_addressing_mode addressing_mode(v1::Sampler::Addressing addressing) {
  switch (addressing) {
    case v1::Sampler::CLAMP:
      return CL_ADDRESS_CLAMP;
    case v1::Sampler::REPEAT:
      return CL_ADDRESS_REPEAT;
    case v1::Sampler::MIRRORED_REPEAT:
      return CL_ADDRESS_MIRRORED_REPEAT;
    case v1::Sampler::NONE:
      return CL_ADDRESS_NONE;
    default:
      return CL_ADDRESS_CLAMP_TO_EDGE;
  }
}

void check_memory(const v1::PlanArgument& argument, cl_mem memory) {
  const bool is_image = argument.kind() == v1::Argument::IMAGE;
  if (memory_info<cl_mem_object_type>(clGetMemObjectInfo, memory, CL_MEM_TYPE) !=
      (is_image ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_BUFFER)) {
    refuse(fmt::format("'{}' must be {}", argument.name(), is_image ? "a 2-D image" : "a buffer"));
  }
  if (is_image) {
    const auto width = memory_info<size_t>(clGetImageInfo, memory, CL_IMAGE_WIDTH);
    const auto height = memory_info<size_t>(clGetImageInfo, memory, CL_IMAGE_HEIGHT);
    if (width < argument.width() || height < argument.height()) {
      refuse(fmt::format("the image '{}' has {} x {} pixels, and this problem needs {} x {}",
                         argument.name(), width, height, argument.width(), argument.height()));
    }
  } else if (const auto size = memory_info<size_t>(clGetMemObjectInfo, memory, CL_MEM_SIZE);
             size < argument.size_bytes()) {
    refuse(fmt::format("the buffer '{}' has {} bytes, and this problem needs {}", argument.name(),
                       size, argument.size_bytes()));
  }
}

}  // namespace

Launcher::Launcher(const CommandQueue& queue, Built choice)
    : client::Launcher(std::move(choice)),
      queue_(queue),
      program_(static_cast<const Program&>(*built().program)),
      bound_(memories().size()) {
  for (const v1::PlanArgument& argument : plan().arguments()) slots_.push_back({&argument});
  for (const v1::PlanLaunch& launch : plan().launches()) {
    steps_.push_back(
        {&launch,
         create("clCreateKernel", clCreateKernel, program_.handle.get(), launch.kernel().c_str()),
         {launch.global().begin(), launch.global().end()},
         {launch.local().begin(), launch.local().end()}});
    cl_uint position = 0;
    for (const uint32_t index : launch.arguments()) {
      slots_.at(index).uses.push_back({steps_.back().kernel.get(), position++});
    }
  }
  for (int i = 0; i < std::ssize(slots_); ++i) {
    if (!slots_[i].uses.empty() && !std::ranges::binary_search(memories(), i)) bind_own(slots_[i]);
  }
}

void Launcher::bind(const Slot& slot, size_t size, const void* value) {
  for (const Use& use : slot.uses) {
    const cl_int status = clSetKernelArg(use.kernel, use.position, size, value);
    if (status != CL_SUCCESS) {
      throw_opencl_error(status, fmt::format("setting '{}'", slot.argument->name()));
    }
  }
}

void Launcher::bind_own(const Slot& slot) {
  const v1::PlanArgument& argument = *slot.argument;
  if (argument.kind() == v1::Argument::SCALAR) {
    bind(slot, argument.value().size(), argument.value().data());
  } else if (argument.kind() == v1::Argument::LOCAL) {
    bind(slot, argument.size_bytes(), nullptr);
  } else if (argument.kind() == v1::Argument::SAMPLER) {
    const v1::Sampler& wanted = argument.sampler();
    samplers_.push_back(create("clCreateSampler", clCreateSampler, queue_.context,
                               cl_bool{wanted.normalized()}, addressing_mode(wanted.addressing()),
                               wanted.linear() ? CL_FILTER_LINEAR : CL_FILTER_NEAREST));
    cl_sampler sampler = samplers_.back().get();
    bind(slot, sizeof(cl_sampler), static_cast<const void*>(&sampler));
  } else if (argument.kind() == v1::Argument::BUFFER) {
    scratch_.push_back(
        create(fmt::format("allocating {} bytes for '{}'", argument.size_bytes(), argument.name()),
               clCreateBuffer, queue_.context, CL_MEM_READ_WRITE, argument.size_bytes(), nullptr));
    cl_mem buffer = scratch_.back().get();
    bind(slot, sizeof(cl_mem), static_cast<const void*>(&buffer));
  } else {
    refuse(fmt::format("a plan cannot own '{}': only a buffer can be scratch", argument.name()));
  }
}

void Launcher::on_scalar_change(int argument) {
  bind(slots_[argument], value(argument).size(), value(argument).data());
}

AlignedCopies Launcher::bind_memories(std::span<const cl_mem> given) {
  AlignedCopies copies(queue_);
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] == bound_[i]) continue;
    const v1::PlanArgument& argument = *slots_[memories()[i]].argument;
    check_memory(argument, given[i]);
    const size_t known = argument.alignment_bytes();
    if (queue_.shares_memory && argument.kind() == v1::Argument::BUFFER &&
        !is_aligned(given[i], known != 0 ? known : program_.alignment_bound)) {
      copies.add(given[i]);
    }
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const Slot& slot = slots_[memories()[i]];
    cl_mem memory = copies.in_place_of(given[i]);
    if (memory == bound_[i]) continue;
    bound_[i] = nullptr;
    bind(slot, sizeof(cl_mem), static_cast<const void*>(&memory));
    if (memory == given[i] && watch_release(memory)) bound_[i] = memory;
    // A buffer that is passed twice is written back if either argument is written.
    if (slot.argument->access() != v1::Argument::IN) copies.mark_written(given[i]);
  }
  return copies;
}

Event Launcher::enqueue(const Step& step, std::span<const cl_event> wait_for,
                        bool with_event) const {
  cl_event event = nullptr;
  const cl_int status =
      clEnqueueNDRangeKernel(queue_.handle.get(), step.kernel.get(), step.global.size(), nullptr,
                             step.global.data(), data_or_null(step.local), wait_for.size(),
                             data_or_null(wait_for), with_event ? &event : nullptr);
  if (status != CL_SUCCESS) throw_opencl_error(status, "launching " + step.launch->kernel());
  return Event(event);
}

Event Launcher::launch_in_order(std::span<const cl_event> wait_for, bool with_event) const {
  for (size_t i = 0; i + 1 < steps_.size(); ++i) {
    enqueue(steps_[i], std::exchange(wait_for, {}), /*with_event=*/false);
  }
  return enqueue(steps_.back(), wait_for, with_event);
}

Event Launcher::launch_out_of_order(std::span<const cl_event> wait_for) {
  std::vector<cl_event> before(wait_for.begin(), wait_for.end());
  if (scratch_free_.get() != nullptr) before.push_back(scratch_free_.get());
  Event last;
  for (const Step& step : steps_) {
    last = enqueue(step, before, /*with_event=*/true);
    before.assign(1, last.get());
    // After each step, since the next may throw.
    if (!scratch_.empty()) {
      check(clRetainEvent(last.get()), "clRetainEvent");
      scratch_free_ = Event(last.get());
    }
  }
  return last;
}

Event Launcher::launch(std::span<const cl_mem> given, std::span<const cl_event> wait_for,
                       bool with_event) {
  check_given(given);
  if (const uint64_t releases = count_releases(); std::exchange(releases_, releases) != releases) {
    std::ranges::fill(bound_, nullptr);
  }
  const auto run = [this](std::span<const cl_event> before, bool needs_event) {
    const bool needs_order = queue_.out_of_order && (steps_.size() > 1 || !scratch_.empty());
    return needs_order ? launch_out_of_order(before) : launch_in_order(before, needs_event);
  };
  if (std::ranges::equal(given, bound_)) return run(wait_for, with_event);
  const AlignedCopies copies = bind_memories(given);
  if (copies.empty()) return run(wait_for, with_event);
  const Event filled = copies.fill(wait_for);
  return copies.write_back(run(std::array{filled.get()}, /*needs_event=*/true));
}

}  // namespace shortlist::client::opencl
