#include "client/opencl/launcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "kernels/base/did_you_mean.h"
#include "shortlist/error.h"

namespace shortlist::client {
namespace {

[[noreturn]] void refuse(const std::string& message) {
  throw Error(Error::Code::kBadInput, message);
}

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
  if (memory == nullptr) refuse(fmt::format("'{}' is null", argument.name()));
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

Launcher::Launcher(const Queue& queue, std::shared_ptr<const BuiltChoice> built)
    : queue_(queue), built_(std::move(built)) {
  const v1::Plan& plan = built_->choice.plan();
  std::vector<Slot> slots;
  for (const v1::PlanArgument& argument : plan.arguments()) slots.push_back({&argument});
  for (const v1::PlanLaunch& launch : plan.launches()) {
    steps_.push_back(
        {&launch,
         create("clCreateKernel", clCreateKernel, built_->program.get(), launch.kernel().c_str()),
         {launch.global().begin(), launch.global().end()},
         {launch.local().begin(), launch.local().end()}});
    cl_uint position = 0;
    for (const uint32_t index : launch.arguments()) {
      slots.at(index).uses.push_back({steps_.back().kernel.get(), position++});
    }
  }
  for (const Slot& slot : slots) {
    const v1::Argument::Kind kind = slot.argument->kind();
    const bool is_memory = kind == v1::Argument::BUFFER || kind == v1::Argument::IMAGE;
    if (is_memory && slot.argument->access() != v1::Argument::SCRATCH) {
      app_memories_.push_back(slot);
    } else if (!slot.uses.empty()) {
      bind_own(slot);
    }
    if (kind == v1::Argument::SCALAR) scalars_.push_back(slot);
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

const Launcher::Slot& Launcher::scalar_slot(const std::string& name) const {
  for (const Slot& slot : scalars_) {
    if (slot.argument->name() == name) return slot;
  }
  std::vector<std::string> known(scalars_.size());
  std::ranges::transform(scalars_, known.begin(),
                         [](const Slot& slot) { return slot.argument->name(); });
  refuse(fmt::format("{} has no scalar '{}': {}", built_->choice.kernel(), name,
                     kernels::suggest_spelling(name, known)));
}

bool Launcher::has_scalar(const std::string& name) const {
  return std::ranges::any_of(scalars_,
                             [&](const Slot& slot) { return slot.argument->name() == name; });
}

const v1::PlanArgument& Launcher::scalar(const std::string& name) const {
  return *scalar_slot(name).argument;
}

void Launcher::set_scalar(const std::string& name, Bytes value) {
  const Slot& slot = scalar_slot(name);
  if (value.size != slot.argument->value().size()) {
    refuse(fmt::format("the scalar '{}' has {} bytes, not {}", name, slot.argument->value().size(),
                       value.size));
  }
  bind(slot, value.size, value.data);
}

void Launcher::check_memories(std::span<const cl_mem> memories) const {
  if (memories.size() != app_memories_.size()) {
    std::string names;
    for (const Slot& slot : app_memories_)
      names += (names.empty() ? "" : ", ") + slot.argument->name();
    refuse(fmt::format("{} takes {} buffers and images ({}), and the launch gives {}",
                       built_->choice.kernel(), app_memories_.size(), names, memories.size()));
  }
  // A handle seen before proves nothing: drivers reuse those of released buffers.
  for (size_t i = 0; i < memories.size(); ++i)
    check_memory(*app_memories_[i].argument, memories[i]);
}

AlignedCopies Launcher::copy_misaligned(std::span<const cl_mem> memories) const {
  AlignedCopies copies(queue_);
  for (size_t i = 0; queue_.shares_memory && i < memories.size(); ++i) {
    const v1::PlanArgument& argument = *app_memories_[i].argument;
    if (argument.kind() != v1::Argument::BUFFER) continue;
    const size_t known = argument.alignment_bytes();
    if (!is_aligned(memories[i], known != 0 ? known : built_->alignment_bound)) {
      copies.add(memories[i]);
    }
  }
  // A buffer that is passed twice is written back if either argument is written.
  for (size_t i = 0; !copies.empty() && i < memories.size(); ++i) {
    if (app_memories_[i].argument->access() != v1::Argument::IN) copies.mark_written(memories[i]);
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

Event Launcher::launch_in_order(std::span<const cl_event> wait_for) const {
  for (size_t i = 0; i + 1 < steps_.size(); ++i) {
    enqueue(steps_[i], std::exchange(wait_for, {}), /*with_event=*/false);
  }
  return enqueue(steps_.back(), wait_for, /*with_event=*/true);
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

Event Launcher::launch(std::span<const cl_mem> memories, std::span<const cl_event> wait_for) {
  check_memories(memories);
  if (steps_.empty()) {
    cl_event marker = nullptr;
    check(clEnqueueMarkerWithWaitList(queue_.handle.get(), wait_for.size(), data_or_null(wait_for),
                                      &marker),
          "clEnqueueMarkerWithWaitList");
    return Event(marker);
  }
  const AlignedCopies copies = copy_misaligned(memories);
  for (size_t i = 0; i < memories.size(); ++i) {
    cl_mem memory = copies.in_place_of(memories[i]);
    bind(app_memories_[i], sizeof(cl_mem), static_cast<const void*>(&memory));
  }
  const auto run = [this](std::span<const cl_event> before) {
    return queue_.out_of_order ? launch_out_of_order(before) : launch_in_order(before);
  };
  if (copies.empty()) return run(wait_for);
  const Event filled = copies.fill(wait_for);
  return copies.write_back(run(std::array{filled.get()}));
}

}  // namespace shortlist::client
