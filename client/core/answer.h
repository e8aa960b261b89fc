#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "client/core/backend.h"
#include "client/core/definition.h"
#include "kernels/spec/task.h"

namespace shortlist::client {

// What an app asks: the best config of a kernel, for a problem, on a device of one of its contexts.
struct Question {
  // The spec, bound to the problem and the device with no help from the daemon.
  kernels::Task task() const;
  // Whether the spec vouches for configs that were not checked. The daemon must agree, too.
  bool all_configs_correct() const;

  std::shared_ptr<const Context> context;
  std::shared_ptr<const Definition> kernel;
  // Its target names no device.
  v1::TuneRequest request;
  std::optional<double> deadline_seconds;
};

Built with_note(const Built& built, const std::string& note);

// The best that is known for a question so far. It is safe to share among threads.
class Answer {
 public:
  enum class State {
    // Nobody is looking for a better one.
    kIdle,
    // It is waiting for a tuning in the background, or has one under way.
    kWanted,
    // It will not change again.
    kFinal,
  };

  // It is final.
  explicit Answer(Built built);
  // It is idle, and `built` stands in until the question is settled.
  Answer(Question question, Built built);

  // Null once it is final, since a question may hold much of the app's data.
  std::shared_ptr<const Question> open_question() const;
  Built built() const;
  State state() const { return state_; }
  // It grows whenever built() changes.
  uint64_t revision() const { return revision_; }

  void improve(Built built);
  void settle(Built built);
  // False if it is still not final after that long.
  bool wait_until_final(double seconds) const;

  // Counts a use, and says whether the problem now seems to be in real use.
  bool count_lookup();
  bool count_launch();
  uint64_t uses() const { return uses_; }
  // True for the one caller who takes it from kIdle to kWanted.
  bool want();

 private:
  bool count(uint64_t weight);

  const std::chrono::steady_clock::time_point first_use_ = std::chrono::steady_clock::now();
  std::atomic<uint64_t> uses_ = 0;
  std::atomic<uint64_t> revision_ = 0;
  std::atomic<State> state_;
  mutable std::mutex mutex_;
  mutable std::condition_variable settled_;
  std::shared_ptr<const Question> question_;
  Built built_;
};

}  // namespace shortlist::client
