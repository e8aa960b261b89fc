#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>

#include "client/core/answer.h"

namespace shortlist::client {

// For a guess, which the app can do without if it fails.
template <typename Make>
Built or_null(const Make& make) {
  try {
    return make();
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

// The places that a choice can come from. It is safe to share among threads.
class ChoiceSources {
 public:
  explicit ChoiceSources(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  // From the daemon's store. Null if it has none, or does not say so at once.
  Built stored(const Question& question);
  // The same, or else measured while the call blocks.
  Built tuned(const Question& question, const Bounds& bounds,
              const Connection::Sink<v1::TuneResponse>& on_event = {});
  // The model's first pick. Null unless the daemon lets configs run unchecked.
  Built predicted(const Question& question, const Bounds& bounds);
  // What the daemon last said of that. If it has not been asked since the kernel's last tuning, it
  // has a moment to answer.
  bool may_run_unchecked(const Question& question);
  // Asks again, for a caller who can wait. No answer counts as a no.
  bool ask_about_unchecked(const Question& question, const Bounds& bounds);
  // These need no daemon.
  Built by_default(const Question& question, const kernels::Task& task);
  Built untimed(const Question& question, const kernels::Task& task, const kernels::Config& config,
                v1::Choice::Origin origin);

  // Runs `calls`, and once more on a new connection if the old one has broken.
  void with_daemon(const Bounds& bounds, const std::function<void(const Connection&)>& calls);

 private:
  v1::PredictResponse predict(const Question& question, const Bounds& bounds);
  Built build(const Question& question, v1::Choice choice, std::vector<std::string> notes,
              std::vector<v1::FinishedTrial> trials = {});

  const Endpoint endpoint_;
  std::mutex mutex_;
  std::optional<Connection> connection_;
  std::chrono::steady_clock::time_point no_lookups_until_;
  // By the kernel's id and the context's.
  std::map<std::pair<std::string, std::string>, bool> may_run_unchecked_;
  // Problems that differ only in their arguments share a program.
  std::map<std::string, std::weak_ptr<const Program>> programs_;
};

}  // namespace shortlist::client
