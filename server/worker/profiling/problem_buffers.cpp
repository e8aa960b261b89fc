#include "server/worker/profiling/problem_buffers.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/base/error.h"
#include "kernels/space/space.h"
#include "server/worker/outputs.h"
#include "server/worker/profiling/bound_plan.h"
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

}  // namespace

ProblemBuffers::ProblemBuffers(const Context& context, const Prepare& request,
                               const Announce& announce)
    : context_(context),
      task_(request.group()),
      blobs_(request.blobs().begin(), request.blobs().end()),
      staging_(context),
      detector_(context),
      outputs_(server::outputs(task_)) {
  const std::vector<kernels::Memory> own = kernels::memories(task_);
  std::vector<kernels::Memory> all = kernels::check_memories(task_);
  all.insert(all.begin(), own.begin(), own.end());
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
  const std::span<const std::byte> bytes = generate(memory, *contents);
  magnitudes_[name] = typical_magnitudes({element_type(memory.layout), bytes});
  entry->second.load(bytes);
}

std::span<const std::byte> ProblemBuffers::generate(const kernels::Memory& memory,
                                                    const v1::Fill& contents) {
  std::vector<std::byte> copied;
  Components source;
  if (contents.has_copy_of()) {
    const auto found = memories_.find(contents.copy_of());
    if (found == memories_.end() || !found->second.initial() || is_poisoned(found->first)) {
      throw BadInput(fmt::format(
          "argument '{}' is a copy of '{}', which has no contents by then; give that one a fill",
          memory.layout.name(), contents.copy_of()));
    }
    copied.resize(found->second.layout().size_bytes());
    context_.read(found->second.initial(), 0, copied);
    source = {element_type(found->second.layout()), copied};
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
    magnitudes_[layout.name()] = typical_magnitudes({element_type(layout), read(layout.name())});
  }
}

std::vector<double> ProblemBuffers::operands() const {
  std::vector<double> found;
  for (const auto& [name, magnitudes] : magnitudes_) {
    found.insert(found.end(), magnitudes.begin(), magnitudes.end());
  }
  return found;
}

std::span<const std::byte> ProblemBuffers::read(const std::string& name) {
  const DeviceMemory& memory = memories_.at(name);
  const std::span<std::byte> bytes = staging_.bytes(memory.layout().size_bytes());
  memory.read(bytes);
  return bytes;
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
