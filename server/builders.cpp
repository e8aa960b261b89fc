#include "server/builders.h"

#include <fmt/core.h>

#include "kernels/identity.h"

namespace shortlist::server {
namespace {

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

Builders::Builders(datasets::Store& store, const v1::Device& device, size_t count)
    : store_(store),
      device_index_(device.index()),
      device_id_(kernels::device_id(device)),
      is_nvidia_(device.architecture().starts_with("sm_")) {
  for (size_t i = 0; i < count; ++i) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void Builders::identify(v1::Program& program) const {
  // It puts registers and spills in the build log. Other drivers reject it.
  if (is_nvidia_) program.mutable_build_options()->append(" -cl-nv-verbose");
  program.set_id(kernels::hash_parts({program.source(), program.build_options(), device_id_}));
}

std::shared_ptr<const Build> Builders::submit(v1::Program program, const Limits& limits) {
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
  build->program_ = std::move(program);
  build->limits_ = limits;
  enqueue(build);
  return build;
}

void Builders::warm_up() {
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < count(); ++i) {
    const auto& build = warm_ups_.emplace_back(std::make_shared<Build>());
    build->id_ = fmt::format("warm-up {}", i);
    // A text that no driver has in its cache, or the compiler would not be loaded.
    build->program_.set_source(
        fmt::format("__kernel void warm_up(__global long* x) {{ *x = {}; }}",
                    std::chrono::system_clock::now().time_since_epoch().count()));
    enqueue(build);
  }
}

void Builders::enqueue(const std::shared_ptr<Build>& build) {
  if (!unfinished_.insert_or_assign(build->id_, build).second) return;
  queue_.push_back(build->id_);
  ++busy_;
  submitted_.notify_one();
}

void Builders::wait_until(const std::function<bool()>& is_enough, const Caller& caller) {
  while (!is_enough()) {
    caller.check();
    std::unique_lock lock(mutex_);
    finished_.wait_for(lock, kPollInterval);
  }
}

std::shared_ptr<Build> Builders::next(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (submitted_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const std::string id = std::move(queue_.front());
    queue_.pop_front();
    if (auto build = unfinished_.at(id).lock()) return build;
    unfinished_.erase(id);
    --busy_;
  }
  return nullptr;
}

void Builders::work(const std::stop_token& stop) {
  WorkerProcess process(device_index_);
  const Caller daemon{.is_gone = [&] { return stop.stop_requested(); }};
  while (const std::shared_ptr<Build> build = next(stop)) {
    try {
      compile(*build, process, daemon);
    } catch (...) {
      build->fault_ = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    unfinished_.erase(build->id_);
    build->done_ = true;
    --busy_;
    finished_.notify_all();
  }
}

void Builders::compile(Build& build, WorkerProcess& process, const Caller& caller) {
  worker::Request request;
  *request.mutable_build() = std::move(build.program_);
  try {
    const worker::Response response = process.call(request, build.limits_, caller);
    if (response.has_build_error()) {
      build.outcome_.set_status(v1::Trial::COMPILE_FAILED);
      build.outcome_.set_message(response.build_error());
      return;
    }
    // A warm-up's program has no id.
    if (!response.program().id().empty()) store_.put_program(response.program());
    build.outcome_ = built(response.program());
  } catch (const WorkerLost& lost) {
    if (lost.step.kind() == worker::Step::OWN) throw;
    build.outcome_.set_status(lost.status);
    build.outcome_.set_message(lost.what());
  }
}

}  // namespace shortlist::server
