#include "client/opencl/backend.h"

#include <fmt/core.h>

#include "client/core/tuner.h"
#include "client/opencl/launcher.h"
#include "kernels/device/query.h"

namespace shortlist {
namespace client::opencl {
namespace {

class AppContext final : public Context {
 public:
  AppContext(cl_context context, cl_device_id device) : device_(device) {
    const cl_int status = clRetainContext(context);
    if (status == CL_INVALID_CONTEXT) {
      throw Error(Error::Code::kBadInput,
                  "the app has released the queue's context, which this driver does not allow: "
                  "keep the context for as long as the queue (in Python, in a variable)");
    }
    check(status, "clRetainContext");
    context_.reset(context);
  }

  v1::Backend backend() const override { return v1::OPENCL; }
  // The addresses are safe to use, since a program keeps its context alive.
  std::string id() const override {
    return fmt::format("{} {}", static_cast<void*>(context_.get()), static_cast<void*>(device_));
  }
  v1::Device profile() const override { return kernels::query_device(device_); }

  std::shared_ptr<const client::Program> build(const v1::Program& record) const override {
    auto program = std::make_shared<Program>();
    program->handle = build_program(context_.get(), device_, record);
    program->alignment_bound = alignment_bound(record);
    return program;
  }

 private:
  Owned<cl_context> context_;
  cl_device_id device_;
};

class AppQueue final : public Queue {
 public:
  explicit AppQueue(cl_command_queue queue)
      : queue_(queue), context_(std::make_shared<AppContext>(queue_.context, queue_.device)) {}

  std::shared_ptr<const Context> context() const override { return context_; }
  // Work that is enqueued keeps an earlier launcher's kernels and scratch buffers alive.
  std::unique_ptr<client::Launcher> make_launcher(Built built) const override {
    return std::make_unique<Launcher>(queue_, std::move(built));
  }

 private:
  CommandQueue queue_;
  std::shared_ptr<const Context> context_;
};

}  // namespace

std::unique_ptr<const Queue> wrap(cl_command_queue queue) {
  return std::make_unique<AppQueue>(queue);
}

Event launch(LivePlan& plan, std::span<const cl_mem> memories, std::span<const cl_event> wait_for,
             bool with_event) {
  const auto enqueue = [&](client::Launcher& launcher) {
    return static_cast<Launcher&>(launcher).launch(memories, wait_for, with_event);
  };
  return plan.launch(v1::OPENCL, enqueue, [] { return true; });
}

}  // namespace client::opencl

Event::~Event() {
  if (event_ != nullptr) clReleaseEvent(event_);
}

void Event::wait() const {
  if (event_ != nullptr) client::check(clWaitForEvents(1, &event_), "waiting for a launch");
}

Event Plan::launch(const std::vector<cl_mem>& memories,
                   const std::vector<cl_event>& wait_for) const {
  return client::opencl::launch(*live_, memories, wait_for, /*with_event=*/true);
}

void Plan::enqueue(const std::vector<cl_mem>& memories) const {
  client::opencl::launch(*live_, memories, {}, /*with_event=*/false);
}

Plan Client::tune(cl_command_queue queue, const Kernel& kernel, const Problem& problem,
                  const TuneOptions& options) const {
  return Plan(client::at_boundary([&] {
    return state_->tune(client::opencl::wrap(queue), kernel.definition_, problem, options);
  }));
}

Padding Client::pad(const std::vector<Routine>& routines, const TuneOptions& options) const {
  const v1::PadAdvice advice = client::at_boundary([&] {
    std::vector<client::Use> uses;
    uses.reserve(routines.size());
    for (const Routine& routine : routines) {
      uses.push_back({client::opencl::wrap(routine.queue)->context(), routine.kernel.definition_,
                      routine.problem});
    }
    return state_->pad(uses, options);
  });
  Padding padding{advice.padding(), {}, {advice.warnings().begin(), advice.warnings().end()}};
  for (const v1::PadAdvice::Routine& routine : advice.routines()) {
    const auto& sizes = routine.advised().leading_dimensions();
    padding.outcomes.push_back(
        {{sizes.begin(), sizes.end()}, routine.advised().time_ms(), routine.advised().loss()});
  }
  return padding;
}

}  // namespace shortlist
