#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "client/core/choice_sources.h"

namespace shortlist::client {

// Tunes while the app works: one problem at a time, the most used first, for as long as a plan or
// the client's memory holds its answer. Its end, or the app's exit, cancels the tuning under way.
class BackgroundTuner {
 public:
  explicit BackgroundTuner(std::shared_ptr<ChoiceSources> sources) : sources_(std::move(sources)) {}
  ~BackgroundTuner();

  // Does nothing unless the answer is idle.
  void want(const std::shared_ptr<Answer>& answer);

 private:
  class Running;

  void run(const std::stop_token& stop);
  std::shared_ptr<Answer> next(const std::stop_token& stop);
  // False if the daemon has to be asked again.
  bool tune(Answer& answer, const std::stop_token& stop);

  const std::shared_ptr<ChoiceSources> sources_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::vector<std::weak_ptr<Answer>> wanted_;
  std::once_flag started_;
  std::jthread thread_;
};

}  // namespace shortlist::client
