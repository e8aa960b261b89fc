#pragma once

#include <map>
#include <mutex>

#include "client/opencl/background_tuner.h"
#include "client/opencl/launcher.h"

namespace shortlist::client {

// What a Plan holds: a launcher that gives way to a better one between launches.
class LivePlan {
 public:
  // It keeps this choice.
  LivePlan(Queue queue, Built built, Origin origin);
  // It follows the answer, and has it tuned once it is in real use.
  LivePlan(Queue queue, std::shared_ptr<Answer> answer,
           std::shared_ptr<BackgroundTuner> background);

  Event launch(std::span<const cl_mem> memories, std::span<const cl_event> wait_for);
  std::string scalar_type(const std::string& name);
  void set_scalar(const std::string& name, Bytes value);
  bool wait_for_tuning(double seconds);

  struct Snapshot {
    Built built;
    Origin origin;
  };
  // What the next launch would run.
  Snapshot snapshot();

 private:
  void catch_up();

  const Queue queue_;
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
