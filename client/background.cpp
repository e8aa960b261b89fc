#include "client/background.h"

#include <algorithm>

namespace shortlist::client {
namespace {

// Between tries to reach the daemon. Each pause is twice the one before.
constexpr std::chrono::milliseconds kFirstPause{100};
constexpr std::chrono::milliseconds kLongestPause{5000};

}  // namespace

void Background::want(const std::shared_ptr<Answer>& answer) {
  if (!answer->want()) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(wanted_, [](const auto& other) { return other.expired(); });
  wanted_.push_back(answer);
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  added_.notify_all();
}

std::shared_ptr<Answer> Background::next(const std::stop_token& stop) {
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

void Background::run(const std::stop_token& stop) {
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

bool Background::tune(Answer& answer, const std::stop_token& stop) {
  const Question& question = answer.question();
  const Bounds bounds = Bounds::within(question.deadline_seconds, stop);
  try {
    if (answer.built()->choice.origin() == v1::Choice::DEFAULT &&
        question.task().spec().all_configs_correct()) {
      try {
        answer.improve(sources_->predicted(question, bounds));
      } catch (const std::runtime_error&) {
        // The default goes on serving, and the tuning may well succeed.
      }
    }
    Built built = sources_->tuned(question, bounds);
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
