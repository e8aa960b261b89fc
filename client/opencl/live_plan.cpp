#include "client/opencl/live_plan.h"

namespace shortlist::client {
namespace {

static_assert(static_cast<int>(Origin::kMeasured) == v1::Choice::MEASURED &&
              static_cast<int>(Origin::kCached) == v1::Choice::CACHED &&
              static_cast<int>(Origin::kPredicted) == v1::Choice::PREDICTED &&
              static_cast<int>(Origin::kDefault) == v1::Choice::DEFAULT);

}  // namespace

LivePlan::LivePlan(Queue queue, Built built, Origin origin)
    : queue_(std::move(queue)),
      current_{std::move(built), origin},
      launcher_(std::make_unique<Launcher>(queue_, current_.built)) {}

LivePlan::LivePlan(Queue queue, std::shared_ptr<Answer> answer,
                   std::shared_ptr<BackgroundTuner> background)
    : queue_(std::move(queue)),
      answer_(std::move(answer)),
      background_(std::move(background)),
      revision_(answer_->revision()),
      current_{answer_->built()},
      launcher_(std::make_unique<Launcher>(queue_, current_.built)) {
  current_.origin = static_cast<Origin>(current_.built->choice.origin());
}

void LivePlan::catch_up() {
  if (!answer_ || answer_->revision() == revision_) return;
  revision_ = answer_->revision();
  const Built built = answer_->built();
  try {
    // Work that is enqueued keeps the old kernels and scratch buffers alive.
    auto launcher = std::make_unique<Launcher>(queue_, built);
    for (const auto& [name, bytes] : scalars_) {
      if (launcher->has_scalar(name)) launcher->set_scalar(name, {bytes.data(), bytes.size()});
    }
    launcher_ = std::move(launcher);
    current_ = {built, static_cast<Origin>(built->choice.origin())};
  } catch (const Error& error) {
    current_.built =
        with_note(current_.built, std::string("a better config cannot be used: ") + error.what());
  }
}

Event LivePlan::launch(std::span<const cl_mem> memories, std::span<const cl_event> wait_for) {
  if (answer_ && answer_->state() != Answer::State::kFinal && answer_->count_launch()) {
    background_->want(answer_);
  }
  const std::lock_guard lock(mutex_);
  catch_up();
  return launcher_->launch(memories, wait_for);
}

std::string LivePlan::scalar_type(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return launcher_->scalar(name).type();
}

void LivePlan::set_scalar(const std::string& name, Bytes value) {
  const std::lock_guard lock(mutex_);
  launcher_->set_scalar(name, value);
  if (answer_) scalars_[name].assign(static_cast<const char*>(value.data), value.size);
}

bool LivePlan::wait_for_tuning(double seconds) {
  if (!answer_) return true;
  background_->want(answer_);
  return answer_->wait_until_final(seconds);
}

LivePlan::Snapshot LivePlan::snapshot() {
  const std::lock_guard lock(mutex_);
  catch_up();
  return current_;
}

}  // namespace shortlist::client
