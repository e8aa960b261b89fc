#include "client/core/background_tuner.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

namespace shortlist::client {
namespace {

// Between tries to reach the daemon. Each pause is twice the one before.
constexpr std::chrono::milliseconds kFirstPause{100};
constexpr std::chrono::milliseconds kLongestPause{5000};

}  // namespace

// The threads that exit() has to end before it destroys what they use: an app need not destroy its
// clients first.
class BackgroundTuner::Running {
 public:
  static Running& all() {
    // Never destroyed, since clients may be destroyed later still.
    static auto* const running = new Running();
    return *running;
  }

  void start(BackgroundTuner& background) {
    const std::lock_guard lock(mutex_);
    // By now the driver and gRPC are set up, so this runs before their own handlers.
    if (std::exchange(process_, getpid()) == 0) std::atexit([] { all().end_all(); });
    background.thread_ =
        std::jthread([&background](const std::stop_token& stop) { background.run(stop); });
    pthread_setname_np(background.thread_.native_handle(), "shortlist-tuner");
    threads_.insert(&background.thread_);
  }

  void forget(BackgroundTuner& background) {
    const std::lock_guard lock(mutex_);
    threads_.erase(&background.thread_);
  }

 private:
  void end_all() {
    // A child of fork() has none of them.
    if (process_ != getpid()) return;
    const std::lock_guard lock(mutex_);
    for (std::jthread* thread : threads_) *thread = {};
  }

  std::mutex mutex_;
  pid_t process_ = 0;
  std::set<std::jthread*> threads_;
};

BackgroundTuner::~BackgroundTuner() { Running::all().forget(*this); }

void BackgroundTuner::want(const std::shared_ptr<Answer>& answer) {
  if (!answer->want()) return;
  std::call_once(started_, [this] { Running::all().start(*this); });
  const std::lock_guard lock(mutex_);
  std::erase_if(wanted_, [](const auto& other) { return other.expired(); });
  wanted_.push_back(answer);
  added_.notify_all();
}

std::shared_ptr<Answer> BackgroundTuner::next(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Answer> busiest;
  added_.wait(lock, stop, [&] {
    std::erase_if(wanted_, [&](const std::weak_ptr<Answer>& held) {
      const std::shared_ptr<Answer> answer = held.lock();
      if (!answer || answer->state() == Answer::State::kFinal) return true;
      if (!busiest || answer->uses() > busiest->uses()) busiest = answer;
      return false;
    });
    return busiest != nullptr;
  });
  return stop.stop_requested() ? nullptr : busiest;
}

void BackgroundTuner::run(const std::stop_token& stop) {
  std::chrono::milliseconds pause = kFirstPause;
  while (const std::shared_ptr<Answer> answer = next(stop)) {
    if (tune(*answer, stop)) {
      pause = kFirstPause;
      continue;
    }
    std::unique_lock lock(mutex_);
    added_.wait_for(lock, stop, pause, [] { return false; });
    pause = std::min(2 * pause, kLongestPause);
  }
}

bool BackgroundTuner::tune(Answer& answer, const std::stop_token& stop) {
  const std::shared_ptr<const Question> open = answer.open_question();
  if (!open) return true;
  const Question& question = *open;
  const Bounds bounds = Bounds::within(question.deadline_seconds, stop);
  try {
    if (answer.built()->choice.origin() == v1::Choice::DEFAULT && question.all_configs_correct()) {
      if (Built guess = or_null([&] { return sources_->predicted(question, bounds); })) {
        answer.improve(std::move(guess));
      }
    }
    Built built = sources_->tuned(question, bounds);
    // Now, so that the app's next problem need not wait to learn whether this choice may serve it.
    if (question.all_configs_correct()) sources_->ask_about_unchecked(question, bounds);
    answer.settle(built->choice.has_time_ms()
                      ? std::move(built)
                      : with_note(answer.built(), "nothing was measured before the deadline"));
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    if (known != nullptr && known->code() == Error::Code::kUnavailable) {
      // One such note is enough, and their wording varies.
      const Built built = answer.built();
      const std::string label = "not tuned yet: ";
      if (built->notes.empty() || !built->notes.back().starts_with(label)) {
        answer.improve(with_note(built, label + error.what()));
      }
      return false;
    }
    answer.settle(with_note(answer.built(), std::string("not tuned: ") + error.what()));
  }
  return true;
}

}  // namespace shortlist::client
