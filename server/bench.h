#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/space.h"
#include "kernels/task.h"
#include "server/blobs.h"
#include "server/devices.h"

namespace shortlist::server {

// Throws BadInput if the task cannot run on its device whatever the config: it is not OpenCL, say,
// or its buffers are too large. It allocates nothing.
void check_runnable(const kernels::Task& task);

// Verifies and times one task's configs on a device. Whatever a config does, the result is a trial.
class Bench {
 public:
  // A config whose build has been asked for.
  struct Entry {
    kernels::Config config;
    // Null if the config has no plan.
    std::shared_ptr<const Build> build;
    std::string plan_error;

    bool is_built() const { return !build || build->is_done(); }
  };

  Bench(const Device::Turn& turn, datasets::Store& store, const Blobs& blobs, kernels::Task task,
        const Limits& limits, const Caller& caller);

  const kernels::Task& task() const { return task_; }
  const kernels::DefaultConfig& default_config() const { return default_config_; }

  Entry start_build(const kernels::Config& config);

  // Puts this task's buffers on the device in place of any other's, and runs the reference if there
  // is one yet. Calling it early overlaps that with the builds.
  void prepare();
  void release();

  // Whether the next config that runs becomes the reference, for want of another.
  bool lacks_reference() const { return needs_reference_ && !reference_; }

  // `best_ms` is the best time so far, or 0. The trial lacks its id, source and time stamp.
  v1::Trial measure(const Entry& entry, double best_ms);
  // Verifies the entries again and times them in turns, so that a drift favours none.
  std::vector<v1::Trial> race(std::span<const Entry> entries);
  // Races those of the configs that are valid here, or else the default. Throws if none works.
  double fastest_ms(std::span<const kernels::Config> configs);

  // With the binary, if it has been built.
  v1::Plan plan(const kernels::Config& config) const;

 private:
  void add_binary(v1::Program& program) const;
  void wait_for(const Build& build);
  void run_reference();
  v1::Trial built_trial(const Entry& entry);
  std::vector<v1::Trial> run(worker::Measure measure, const Limits& limits);

  WorkerProcess& runner_;
  Builders& builders_;
  bool is_cpu_;
  datasets::Store& store_;
  kernels::Task task_;
  Limits limits_;
  const Caller& caller_;
  kernels::DefaultConfig default_config_;
  worker::Request preparation_;
  bool needs_reference_ = false;
  std::optional<v1::Plan> reference_;
  std::shared_ptr<const Build> reference_build_;
  bool is_prepared_ = false;
};

}  // namespace shortlist::server
