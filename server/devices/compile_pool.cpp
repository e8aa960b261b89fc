#include "server/devices/compile_pool.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/base/backend.h"
#include "kernels/base/identity.h"
#include "server/worker/driver_faults.h"

namespace shortlist::server {
namespace {

// A build that nobody wants may run this much longer, since ending it costs a new worker.
constexpr Seconds kUnwantedGrace{2};

v1::Trial built(const v1::Program& program) {
  v1::Trial outcome;
  outcome.set_status(v1::Trial::OK);
  outcome.set_compile_ms(program.compile_ms());
  *outcome.mutable_report() = program.report();
  return outcome;
}

}  // namespace

const v1::Trial& Build::outcome() const {
  if (fault_) std::rethrow_exception(fault_);
  return outcome_;
}

CompilePool::CompilePool(datasets::Store& store, WorkerProcess::Setup setup, size_t count,
                         Seconds most_idle, WorkerProcess* shared)
    : store_(store),
      setup_(std::move(setup)),
      most_idle_(most_idle),
      shared_(shared),
      device_id_(kernels::device_id(setup_.device.value())),
      backend_(kernels::backend_of(setup_.device.value())),
      is_nvidia_(setup_.device.value().architecture().starts_with("sm_")) {
  setup_.compiles = true;
  for (size_t i = 0; i < (shared == nullptr ? count : 1); ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

// The workers end side by side, where the threads' own destructors would wait for each in turn.
CompilePool::~CompilePool() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void CompilePool::identify(v1::Program& program) const {
  if (backend_ == v1::CUDA) {
    const std::string names = fmt::to_string(fmt::join(program.names(), "\n"));
    program.set_id(
        kernels::hash_parts({program.source(), program.build_options(), names, device_id_}));
    return;
  }
  // It puts registers and spills in the build log. Other drivers reject it.
  if (is_nvidia_) program.mutable_build_options()->append(" -cl-nv-verbose");
  program.set_id(kernels::hash_parts({program.source(), program.build_options(), device_id_}));
}

std::shared_ptr<const Build> CompilePool::submit(v1::Program program, const Limits& limits) {
  auto build = std::make_shared<Build>();
  build->id_ = program.id();
  const std::scoped_lock lock(mutex_);
  if (const auto found = unfinished_.find(build->id_); found != unfinished_.end()) {
    if (auto same = found->second.lock()) return same;
  }
  if (const auto cached = store_.program(build->id_)) {
    build->outcome_ = built(*cached);
    build->done_ = true;
    return build;
  }
  *build->request_.mutable_program() = std::move(program);
  build->limits_ = limits;
  enqueue(build);
  return build;
}

std::shared_ptr<const Build> CompilePool::submit_pack(v1::Program program, size_t members,
                                                      const Limits& limits) {
  auto build = std::make_shared<Build>();
  build->id_ = program.id();
  *build->request_.mutable_program() = std::move(program);
  build->request_.set_members(members);
  build->limits_ = limits;
  const std::scoped_lock lock(mutex_);
  enqueue(build);
  return build;
}

std::shared_ptr<Build> CompilePool::enqueue_trivial() {
  auto build = std::make_shared<Build>();
  // A text that no driver has in its cache, so that the compiler really runs.
  build->id_ = fmt::format(
      "{} long* x) {{ *x = {}; }}",
      backend_ == v1::CUDA ? "__global__ void trivial(" : "__kernel void trivial(__global",
      std::chrono::system_clock::now().time_since_epoch().count());
  build->request_.mutable_program()->set_source(build->id_);
  const std::scoped_lock lock(mutex_);
  enqueue(build);
  return build;
}

void CompilePool::warm_up() {
  for (size_t i = 0; i < count(); ++i) warm_ups_.push_back(enqueue_trivial());
}

void CompilePool::check_driver(const RequestContext& caller) {
  const std::shared_ptr<const Build> build = enqueue_trivial();
  wait_until([&] { return build->is_done(); }, caller);
  if (build->outcome().status() == v1::Trial::OK) return;
  throw std::runtime_error(worker::why_nothing_builds(build->outcome().message()));
}

void CompilePool::enqueue(const std::shared_ptr<Build>& build) {
  unfinished_[build->id_] = build;
  (build->request_.members() > 0 ? packs_ : queue_).push_back(build);
  ++busy_;
  last_submission_ = Clock::now();
  submitted_.notify_one();
}

void CompilePool::wait_until(const std::function<bool()>& is_enough, const RequestContext& caller) {
  while (!is_enough()) {
    caller.check();
    std::unique_lock lock(mutex_);
    finished_.wait_for(lock, kPollInterval);
  }
}

std::shared_ptr<Build> CompilePool::next(const std::stop_token& stop, WorkerProcess& own) {
  std::unique_lock lock(mutex_);
  const auto has_work = [&] { return !queue_.empty() || !packs_.empty(); };
  while (!stop.stop_requested()) {
    if (!has_work()) {
      const Seconds left = most_idle_ - (Clock::now() - last_submission_);
      if (backend_ != v1::OPENCL || !own.is_running()) {
        submitted_.wait(lock, stop, has_work);
      } else if (left > Seconds(0)) {
        submitted_.wait_for(lock, stop, left, has_work);
      } else {
        own.stop();
      }
      continue;
    }
    auto& queue = queue_.empty() ? packs_ : queue_;
    std::shared_ptr<Build> build = std::move(queue.front());
    queue.pop_front();
    if (build.use_count() > 1) return build;
    forget(build);
    --busy_;
  }
  return nullptr;
}

// From now on, no new request shares it.
void CompilePool::forget(const std::shared_ptr<Build>& build) {
  const auto found = unfinished_.find(build->id_);
  if (found != unfinished_.end() && found->second.lock() == build) unfinished_.erase(found);
}

void CompilePool::work(const std::stop_token& stop) {
  WorkerProcess own(setup_);
  WorkerProcess& process = shared_ == nullptr ? own : *shared_;
  while (const std::shared_ptr<Build> build = next(stop, own)) {
    auto wanted = Clock::now();
    const auto is_abandoned = [&] {
      const std::scoped_lock lock(mutex_);
      if (build.use_count() > 1) wanted = Clock::now();
      if (Clock::now() - wanted < kUnwantedGrace) return stop.stop_requested();
      forget(build);
      return true;
    };
    try {
      compile(*build, process, {.is_gone = is_abandoned});
    } catch (...) {
      build->fault_ = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    forget(build);
    build->done_ = true;
    --busy_;
    finished_.notify_all();
  }
}

void CompilePool::compile(Build& build, WorkerProcess& process, const RequestContext& caller) {
  worker::Request request;
  *request.mutable_build() = std::move(build.request_);
  try {
    const worker::Response response = process.call(request, build.limits_, caller);
    if (response.has_build_error()) {
      build.outcome_.set_status(v1::Trial::COMPILE_FAILED);
      build.outcome_.set_message(response.build_error());
      return;
    }
    // A trivial program has no id.
    if (!response.program().id().empty()) store_.put_program(response.program());
    build.outcome_ = built(response.program());
    build.reports_.assign(response.reports().begin(), response.reports().end());
  } catch (const WorkerLost& lost) {
    if (lost.step.kind() == worker::Step::OWN) throw;
    build.outcome_ = lost.trial;
  }
}

}  // namespace shortlist::server
