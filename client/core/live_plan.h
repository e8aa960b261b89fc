#pragma once

#include <map>
#include <mutex>

#include "client/core/background_tuner.h"
#include "client/core/launcher.h"
#include "shortlist/plan.h"

namespace shortlist::client {

// What a Plan holds: a launcher that gives way to a better one between launches. It is safe to
// share among threads.
class LivePlan {
 public:
  // It keeps this choice.
  LivePlan(std::unique_ptr<const Queue> queue, Built built, Origin origin);
  // It follows the answer, and has it tuned once it is in real use.
  LivePlan(std::unique_ptr<const Queue> queue, std::shared_ptr<Answer> answer,
           std::shared_ptr<BackgroundTuner> background);

  static LivePlan& of(const Plan& plan) { return *plan.live_; }

  // A plan of the same choice and scalars, for another queue of the same context.
  std::unique_ptr<LivePlan> on(std::unique_ptr<const Queue> queue);

  const Queue& queue() const { return *queue_; }
  v1::Backend backend() const { return backend_; }

  // For a back end's launch(). `enqueue` gets the launcher, which must be of that back end, to
  // itself. `may_switch` is asked only if a better choice is waiting.
  template <typename Enqueue, typename MaySwitch>
  auto launch(v1::Backend backend, const Enqueue& enqueue, const MaySwitch& may_switch) {
    if (backend != backend_) refuse_launch(backend);
    if (answer_) count_launch();
    const std::lock_guard lock(mutex_);
    if (is_behind() && may_switch()) catch_up();
    return enqueue(*launcher_);
  }

  // The value is converted to the scalar's type.
  void set_scalar(const std::string& name, const Value& value);
  // It allocates nothing, but for a scalar's first value.
  void set_scalar(const std::string& name, Bytes value);
  bool wait_for_tuning(double seconds);

  struct Snapshot {
    // Of the tuning that made the choice, if that was for this plan.
    std::span<const v1::FinishedTrial> trials() const;

    // Its choice has the whole problem, and each argument's name, type and size.
    Built built;
    Origin origin;
  };
  // What the next launch would run.
  Snapshot snapshot();

 private:
  [[noreturn]] void refuse_launch(v1::Backend backend) const;
  void count_launch();
  bool is_behind() const { return answer_ && answer_->revision() != revision_; }
  void catch_up();
  void give_scalars(Launcher& launcher) const;

  const std::unique_ptr<const Queue> queue_;
  const v1::Backend backend_ = queue_->context()->backend();
  const std::shared_ptr<Answer> answer_;
  const std::shared_ptr<BackgroundTuner> background_;

  // A kernel's arguments must not change between binding and enqueueing.
  std::mutex mutex_;
  uint64_t revision_ = 0;
  Snapshot current_;
  std::unique_ptr<Launcher> launcher_;
  // Those that the app has set.
  std::map<std::string, std::string> scalars_;
};

}  // namespace shortlist::client
