#include "client/core/live_plan.h"

#include <fmt/core.h>

#include "kernels/base/backend.h"
#include "kernels/expression/element_type.h"

namespace shortlist::client {
namespace {

static_assert(static_cast<int>(Origin::kMeasured) == v1::Choice::MEASURED &&
              static_cast<int>(Origin::kCached) == v1::Choice::CACHED &&
              static_cast<int>(Origin::kPredicted) == v1::Choice::PREDICTED &&
              static_cast<int>(Origin::kDefault) == v1::Choice::DEFAULT);

}  // namespace

LivePlan::LivePlan(std::unique_ptr<const Queue> queue, Built built, Origin origin)
    : queue_(std::move(queue)),
      current_{std::move(built), origin},
      launcher_(queue_->make_launcher(current_.built)) {}

LivePlan::LivePlan(std::unique_ptr<const Queue> queue, std::shared_ptr<Answer> answer,
                   std::shared_ptr<BackgroundTuner> background)
    : queue_(std::move(queue)),
      answer_(std::move(answer)),
      background_(std::move(background)),
      revision_(answer_->revision()),
      current_{answer_->built()},
      launcher_(queue_->make_launcher(current_.built)) {
  current_.origin = static_cast<Origin>(current_.built->choice.origin());
}

std::unique_ptr<LivePlan> LivePlan::on(std::unique_ptr<const Queue> queue) {
  if (queue->context()->id() != queue_->context()->id()) {
    refuse("the plan was tuned for another context or device");
  }
  const std::lock_guard lock(mutex_);
  auto plan = answer_
                  ? std::make_unique<LivePlan>(std::move(queue), answer_, background_)
                  : std::make_unique<LivePlan>(std::move(queue), current_.built, current_.origin);
  plan->scalars_ = scalars_;
  give_scalars(*plan->launcher_);
  return plan;
}

void LivePlan::refuse_launch(v1::Backend backend) const {
  refuse(fmt::format("the plan is for {}, and cannot be launched with {}'s handles",
                     kernels::backend_title(backend_), kernels::backend_title(backend)));
}

void LivePlan::count_launch() {
  if (answer_->state() != Answer::State::kFinal && answer_->count_launch()) {
    background_->want(answer_);
  }
}

void LivePlan::give_scalars(Launcher& launcher) const {
  for (const auto& [name, bytes] : scalars_) {
    if (launcher.has_scalar(name)) launcher.set_scalar(name, {bytes.data(), bytes.size()});
  }
}

void LivePlan::catch_up() {
  revision_ = answer_->revision();
  const Built built = answer_->built();
  try {
    // A new note needs no new kernels and scratch buffers.
    if (built->program != current_.built->program ||
        built->choice.plan().SerializeAsString() != launcher_->plan().SerializeAsString()) {
      std::unique_ptr<Launcher> launcher = queue_->make_launcher(built);
      give_scalars(*launcher);
      launcher_.swap(launcher);
      launcher_->succeed(std::move(launcher));
    }
    current_ = {built, static_cast<Origin>(built->choice.origin())};
  } catch (const Error& error) {
    current_.built =
        with_note(current_.built, std::string("a better config cannot be used: ") + error.what());
  }
}

void LivePlan::set_scalar(const std::string& name, const Value& value) {
  std::unique_lock lock(mutex_);
  const std::optional<kernels::ElementType> type =
      kernels::parse_type(launcher_->scalar(name).type());
  lock.unlock();
  if (!type || type->kind == kernels::ElementType::Kind::kBytes) {
    refuse(fmt::format("the scalar '{}' is a struct: set it with Bytes", name));
  }
  std::string bytes(type->bytes(), '\0');
  try {
    for (size_t offset = 0; offset < bytes.size(); offset += type->component_bytes) {
      kernels::encode(*type, to_internal(value), &bytes[offset]);
    }
  } catch (const kernels::BadInput& error) {
    refuse(fmt::format("the scalar '{}': {}", name, error.what()));
  }
  set_scalar(name, Bytes{bytes.data(), bytes.size()});
}

void LivePlan::set_scalar(const std::string& name, Bytes value) {
  const std::lock_guard lock(mutex_);
  launcher_->set_scalar(name, value);
  scalars_[name].assign(static_cast<const char*>(value.data), value.size);
}

bool LivePlan::wait_for_tuning(double seconds) {
  if (!answer_) return true;
  background_->want(answer_);
  return answer_->wait_until_final(seconds);
}

std::span<const v1::FinishedTrial> LivePlan::Snapshot::trials() const {
  if (origin != Origin::kMeasured || !built->trials) return {};
  return *built->trials;
}

LivePlan::Snapshot LivePlan::snapshot() {
  const std::lock_guard lock(mutex_);
  if (is_behind()) catch_up();
  return current_;
}

}  // namespace shortlist::client
