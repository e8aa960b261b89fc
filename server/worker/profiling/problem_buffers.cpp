#include "server/worker/profiling/problem_buffers.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/base/error.h"
#include "kernels/space/space.h"
#include "server/worker/outputs.h"
#include "server/worker/profiling/bound_plan.h"
#include "server/worker/profiling/buffer_kernels.h"
#include "server/worker/profiling/device_fill.h"
#include "server/worker/tolerance.h"

namespace shortlist::worker {
namespace {

using kernels::BadInput;

// The set-up has the time of this many runs. Like a reference, it is written to be plainly right.
constexpr size_t kSetupPatience = 10;

const kernels::Memory* find(const std::vector<kernels::Memory>& all, const std::string& name) {
  const auto found = std::ranges::find_if(
      all, [&](const kernels::Memory& memory) { return memory.layout.name() == name; });
  return found == all.end() ? nullptr : &*found;
}

// Without them the host does the work, which is only slower.
bool build_buffer_kernels(const Context& context) {
  try {
    const BufferKernels built(context);
    return true;
  } catch (const BuildError&) {
    return false;
  }
}

uint64_t total_bytes(const std::vector<kernels::Memory>& memories) {
  uint64_t bytes = 0;
  for (const kernels::Memory& memory : memories) bytes += memory.layout.size_bytes();
  return bytes;
}

}  // namespace

ProblemBuffers::ProblemBuffers(const Context& context, const Prepare& request,
                               const Announce& announce)
    : context_(context),
      task_(request.group()),
      blobs_(request.blobs().begin(), request.blobs().end()),
      staging_(context),
      expected_staging_(context),
      detector_(context),
      outputs_(server::outputs(task_)) {
  const std::vector<kernels::Memory> own = kernels::memories(task_);
  std::vector<kernels::Memory> all = kernels::check_memories(task_);
  all.insert(all.begin(), own.begin(), own.end());
  const auto needs_kernels = [&](const kernels::Memory& memory) {
    return memory.layout.size_bytes() >= context.large_buffer_bytes();
  };
  has_buffer_kernels_ = std::ranges::any_of(all, needs_kernels) && build_buffer_kernels(context);
  // Each memory has its initial contents beside it. An output may also have two expected ones,
  // while a new reference is adopted. A quarter of the device is left for scratch buffers and for
  // others.
  has_room_for_expected_ = 2 * (total_bytes(all) + total_bytes(outputs_)) <=
                           context.device().global_memory_bytes() / 4 * 3;
  for (const kernels::Memory& memory : all) {
    load(memory, all, announce);
    const std::string& name = memory.layout.name();
    auto& kind = find(outputs_, name) == nullptr ? inputs_
                 : find(own, name) != nullptr    ? own_outputs_
                                                 : check_outputs_;
    kind.push_back(&memories_.at(name));
  }
  for (const DeviceMemory* input : inputs_) input->restore();
  if (task_.spec().has_setup()) set_up(announce);
  // A driver that compiles the comparison at its first launch does so now, while configs build.
  restore_inputs();
  context.finish();
}

void ProblemBuffers::load(const kernels::Memory& memory, const std::vector<kernels::Memory>& all,
                          const Announce& announce) {
  const std::string& name = memory.layout.name();
  const auto [entry, is_new] = memories_.try_emplace(name, context_, memory.layout);
  if (!is_new) return;
  const std::optional<v1::Fill> contents = initial_fill(memory);
  if (!contents) {
    entry->second.load_poison();
    poisoned_.insert(name);
    return;
  }
  if (const kernels::Memory* source = find(all, contents->copy_of())) load(*source, all, announce);
  announce(Step::OWN, 0, 0);
  const Buffer& initial = entry->second.make_initial();
  if (try_fill_on_device(memory, *contents, initial)) {
    magnitudes_[name] =
        typical_magnitudes(DeviceContents(context_, staging_, memory.layout, initial));
    return;
  }
  const std::span<const std::byte> bytes = generate(memory, *contents);
  magnitudes_[name] = typical_magnitudes({element_type(memory.layout), bytes});
  context_.write(initial, 0, bytes);
}

bool ProblemBuffers::is_large(const v1::PlanArgument& layout) const {
  return has_buffer_kernels_ && layout.size_bytes() >= context_.large_buffer_bytes();
}

bool ProblemBuffers::keeps_on_device(const v1::PlanArgument& layout) const {
  return is_large(layout) && has_room_for_expected_;
}

bool ProblemBuffers::try_fill_on_device(const kernels::Memory& memory, const v1::Fill& contents,
                                        const Buffer& buffer) const {
  if (!is_large(memory.layout)) return false;
  const auto found = memories_.find(contents.copy_of());
  if (found == memories_.end()) return fill_on_device(context_, task_, memory, contents, buffer);
  const DeviceMemory& source = found->second;
  const bool is_plain_copy =
      contents.transform() == v1::Fill::NONE && source.layout().type() == memory.layout.type() &&
      source.layout().size_bytes() == memory.layout.size_bytes() && is_filled(found->first);
  if (is_plain_copy) context_.copy(source.initial(), buffer, memory.layout.size_bytes());
  return is_plain_copy;
}

bool ProblemBuffers::is_filled(const std::string& name) const { return magnitudes_.contains(name); }

std::span<const std::byte> ProblemBuffers::generate(const kernels::Memory& memory,
                                                    const v1::Fill& contents) {
  std::vector<std::byte> copied;
  Components source;
  if (contents.has_copy_of()) {
    if (!is_filled(contents.copy_of())) {
      throw BadInput(fmt::format(
          "argument '{}' is a copy of '{}', which has no contents by then; give that one a fill",
          memory.layout.name(), contents.copy_of()));
    }
    const DeviceMemory& original = memories_.at(contents.copy_of());
    copied.resize(original.layout().size_bytes());
    context_.read(original.initial(), 0, copied);
    source = {element_type(original.layout()), copied};
  }
  const std::span<std::byte> bytes = staging_.bytes(memory.layout.size_bytes());
  fill(task_, memory, contents, blobs_, source, bytes);
  return bytes;
}

void ProblemBuffers::set_up(const Announce& announce) {
  const v1::Plan plan =
      kernels::make_setup_plan(task_, kernels::default_config(task_).config).value();
  std::vector<const DeviceMemory*> all;
  for (const auto& [name, memory] : memories_) {
    memory.restore();
    all.push_back(&memory);
  }
  try {
    announce(Step::COMPILE, 0, 0);
    const BoundPlan bound(context_, plan, *context_.load(plan.program()), memories_);
    announce(Step::RUNS, 0, kSetupPatience);
    bound.enqueue();
    context_.finish();
    announce(Step::OWN, 0, 0);
    if (const auto damage = guard_damage(bound.scratch())) throw LaunchError(*damage);
  } catch (const BuildError& error) {
    throw BadInput(std::string("the set-up kernels do not compile: ") + error.what());
  } catch (const DeviceError& error) {
    throw BadInput(std::string("the device failed while running the set-up kernels: ") +
                   error.what());
  } catch (const LaunchError& error) {
    throw BadInput(fmt::format("the set-up failed: {}", error.what()));
  }
  for (const Change& change : detector_.changes(all)) {
    const v1::PlanArgument& layout = change.memory->layout();
    memories_.at(layout.name()).load_present_contents();
    poisoned_.erase(layout.name());
    magnitudes_[layout.name()] = is_large(layout) ? typical_magnitudes(contents(layout.name()))
                                                  : typical_magnitudes(read(layout.name()));
  }
}

std::vector<double> ProblemBuffers::operands() const {
  std::vector<double> found;
  for (const auto& [name, magnitudes] : magnitudes_) {
    found.insert(found.end(), magnitudes.begin(), magnitudes.end());
  }
  return found;
}

DeviceContents ProblemBuffers::contents(const std::string& name) {
  const DeviceMemory& memory = memories_.at(name);
  return {context_, staging_, memory.layout(), memory.contents()};
}

Components ProblemBuffers::read(const std::string& name) {
  const DeviceContents all = contents(name);
  return all.read({0, all.size()});
}

std::unique_ptr<Contents> ProblemBuffers::copy_contents(const std::string& name) {
  const DeviceMemory& memory = memories_.at(name);
  const v1::PlanArgument& layout = memory.layout();
  if (!keeps_on_device(layout)) {
    return std::make_unique<HostContents>(element_type(layout), read(name).bytes);
  }
  const Buffer copy = context_.allocate(layout.size_bytes());
  context_.copy(memory.contents(), copy, layout.size_bytes());
  return std::make_unique<DeviceContents>(context_, expected_staging_, layout, copy);
}

std::unique_ptr<Contents> ProblemBuffers::expected_data(const kernels::Memory& output) {
  const v1::Fill& data = output.argument->expected();
  if (!keeps_on_device(output.layout)) {
    return std::make_unique<HostContents>(element_type(output.layout), generate(output, data));
  }
  const Buffer buffer = context_.allocate(output.layout.size_bytes());
  if (!try_fill_on_device(output, data, buffer)) context_.write(buffer, 0, generate(output, data));
  return std::make_unique<DeviceContents>(context_, expected_staging_, output.layout, buffer);
}

void ProblemBuffers::start_run() {
  for (const DeviceMemory* output : own_outputs_) output->restore();
  ++runs_on_inputs_;
}

void ProblemBuffers::restore_check_outputs() const {
  for (const DeviceMemory* output : check_outputs_) output->restore();
}

std::optional<Change> ProblemBuffers::restore_inputs() {
  const std::vector<Change> changes = detector_.changes(inputs_);
  for (const Change& change : changes) change.memory->restore();
  runs_on_inputs_ = 0;
  if (changes.empty()) return std::nullopt;
  return changes.front();
}

bool ProblemBuffers::has_changed(const std::string& name) {
  const DeviceMemory* memory = &memories_.at(name);
  return !detector_.changes({&memory, 1}).empty();
}

std::optional<std::string> ProblemBuffers::guard_damage(
    const std::map<std::string, DeviceMemory>& scratch) const {
  for (const auto* memories : {&memories_, &scratch}) {
    for (const auto& [name, memory] : *memories) {
      if (auto damage = memory.guard_damage()) return damage;
    }
  }
  return std::nullopt;
}

}  // namespace shortlist::worker
