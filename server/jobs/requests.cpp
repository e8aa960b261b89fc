#include "server/jobs/requests.h"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/base/error.h"
#include "kernels/program/plan.h"
#include "kernels/spec/loading/target.h"

namespace shortlist::server {
namespace {

using kernels::BadInput;

constexpr int kMaxProblems = 1000;
// At least the worker's guard zones.
constexpr uint64_t kOverheadBytes = 128 << 10;

std::string size_text(uint64_t bytes) {
  return fmt::format("{} bytes ({:.1f} GiB)", bytes, static_cast<double>(bytes) / (1 << 30));
}

void check_runnable(const kernels::Task& task) {
  if (!task.spec().cannot_run().empty()) {
    throw BadInput(
        fmt::format("'{}' cannot be run: {}", task.spec().name(), task.spec().cannot_run()));
  }
  const v1::Device& device = task.device();
  uint64_t total = 0;
  for (const kernels::Memory& memory : kernels::memories(task)) {
    const v1::PlanArgument& layout = memory.layout;
    if (layout.size_bytes() > device.max_allocation_bytes() - kOverheadBytes) {
      throw BadInput(
          fmt::format("argument '{}' takes {}, but the limit for one buffer on {} is {}: tune a "
                      "smaller problem",
                      layout.name(), size_text(layout.size_bytes()), device.name(),
                      size_text(device.max_allocation_bytes())));
    }
    if (layout.kind() == v1::Argument::IMAGE && !device.has_images()) {
      throw BadInput(fmt::format("argument '{}' is an image, and {} has none: pick another device",
                                 layout.name(), device.name()));
    }
    total += layout.size_bytes();
  }
  if (2 * total > device.global_memory_bytes()) {
    throw BadInput(fmt::format(
        "the arguments take {}, and tuning keeps a second copy to restore them from, but {} has "
        "{}: tune a smaller problem",
        size_text(total), device.name(), size_text(device.global_memory_bytes())));
  }
}

}  // namespace

kernels::Task make_runnable_task(const v1::Target& target, const v1::Device& device) {
  kernels::Task task = kernels::make_task(target, device);
  check_runnable(task);
  return task;
}

std::vector<kernels::Task> make_runnable_tasks(const v1::CollectRequest& request,
                                               const v1::Device& device) {
  if (request.problems_size() > kMaxProblems) {
    throw BadInput(fmt::format("one request may collect on {} problems at most", kMaxProblems));
  }
  std::vector<kernels::Task> tasks;
  for (int i = 0; i < std::max(request.problems_size(), 1); ++i) {
    v1::Target target = request.target();
    if (i < request.problems_size()) {
      for (const auto& [key, value] : request.problems(i).values()) {
        (*target.mutable_problem())[key] = value;
      }
    }
    const kernels::Task task = make_runnable_task(target, device);
    if (std::ranges::count(tasks, task.problem(), &kernels::Task::problem) == 0) {
      tasks.push_back(task);
    }
  }
  return tasks;
}

Limits make_limits(const v1::Limits& asked, Limits defaults) {
  if (asked.has_compile_seconds()) defaults.compile = Seconds(asked.compile_seconds());
  if (asked.has_trial_seconds()) defaults.trial = Seconds(asked.trial_seconds());
  if (asked.has_worker_memory_mib()) defaults.memory_mib = asked.worker_memory_mib();
  kernels::check_positive(defaults.compile.count(), "the compile timeout");
  kernels::check_positive(defaults.trial.count(), "the trial timeout");
  kernels::check_positive(defaults.memory_mib, "the worker memory");
  return defaults;
}

}  // namespace shortlist::server
