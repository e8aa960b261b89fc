#pragma once

#include <memory>
#include <span>

#include "client/core/answer_cache.h"
#include "client/core/live_plan.h"
#include "shortlist/client.h"

namespace shortlist {
namespace client {

// A kernel and a problem, on a device of the app's.
struct Use {
  std::shared_ptr<const Context> context;
  std::shared_ptr<const Definition> kernel;
  Problem problem;
};

// Follows a tuning that blocks. Stopping it, or throwing from `on_event`, cancels the tuning.
struct Watcher {
  // Gets the progress, the trials and the notes as they come, on the calling thread.
  std::function<void(const v1::TuneResponse&)> on_event;
  std::stop_token stop;
};

// All but the target.
v1::TuneRequest to_request(const TuneOptions& options);
// It names the daemon's own entry of the app's device.
v1::Target to_target(const Use& use, const v1::ListDevicesResponse& devices);

// What a Client does, for any back end. It is safe to share among threads. Its calls throw Error,
// and what at_boundary() turns into one.
class Tuner {
 public:
  explicit Tuner(Endpoint endpoint);

  // As Client::tune. The watcher sees nothing of a tuning in the background.
  std::unique_ptr<LivePlan> tune(std::unique_ptr<const Queue> queue,
                                 std::shared_ptr<const Definition> kernel, const Problem& problem,
                                 const TuneOptions& options, const Watcher& watcher = {});
  v1::PadAdvice pad(std::span<const Use> uses, const TuneOptions& options,
                    const std::stop_token& stop = {});

  // Its with_daemon() serves the daemon's other calls.
  ChoiceSources& sources() { return *sources_; }

 private:
  using Key = AnswerCache::Key;

  // Null unless the answer is at hand. Only then does it take the queue.
  std::unique_ptr<LivePlan> recall(std::unique_ptr<const Queue>& queue, const Key& key,
                                   bool follow);
  Built tune_now(const Key& key, Question question, const Watcher& watcher);
  std::unique_ptr<LivePlan> tune_later(std::unique_ptr<const Queue> queue, const Key& key,
                                       Question question);
  // What runs for want of a measured choice.
  Built stand_in(const Question& question, const std::vector<std::shared_ptr<Answer>>& related,
                 bool may_guess);

  const std::shared_ptr<ChoiceSources> sources_;
  AnswerCache answers_;
  const std::shared_ptr<BackgroundTuner> background_;
};

}  // namespace client

class Client::State : public client::Tuner {
 public:
  using Tuner::Tuner;
};

}  // namespace shortlist
