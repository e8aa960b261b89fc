#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/space/space.h"
#include "kernels/spec/task.h"
#include "server/devices/device.h"
#include "server/measure/interference_detector.h"
#include "server/measure/packer.h"
#include "server/storage/blob_cache.h"

namespace shortlist::server {

// Verifies and times one task's configs on a device. Whatever a config does, the result is a trial.
class Measurer {
 public:
  // A config whose build has been asked for.
  struct Entry {
    kernels::Config config;
    // Null if the config has no plan.
    std::shared_ptr<const Build> build;
    std::string plan_error;
    // Its index, if the build is a pack.
    std::optional<size_t> member;

    bool is_built() const { return !build || build->is_done(); }
  };

  Measurer(Device::Lease& lease, datasets::Store& store, const BlobCache& blobs, kernels::Task task,
           const Limits& limits, const RequestContext& caller);
  // For a device that is identical to the lead's. It has the lead's builds and present reference.
  Measurer(const Measurer& lead, Device::Lease& lease);

  // Throws BadInput if the device cannot measure what the objective needs.
  void require(v1::Objective objective);

  const kernels::Task& task() const { return task_; }
  const kernels::DefaultConfig& default_config() const { return default_config_; }

  const Limits& limits() const { return limits_; }
  // How long the request has had the device.
  Seconds time_held() const { return lease_.time_held(); }

  Entry start_build(const kernels::Config& config);
  std::vector<Entry> start_builds(std::span<const kernels::Config> configs, Packer& packer);
  // If the entry's pack has failed to build, starts building it alone.
  void unpack_if_failed(Entry& entry);

  // Puts this task's buffers on the device in place of any other's, and runs the reference if there
  // is one yet. Calling it early overlaps that with the builds.
  void prepare();
  void release();

  // Prepares. If a config has to be the reference, the default gets the first chance, and then one
  // that has been recalled. After those, it is the next that works.
  void ensure_reference();
  bool lacks_reference() const { return needs_reference_ && !reference_; }
  // From the task's stored trials, so that all its requests judge by the same outputs.
  void recall(std::span<const v1::Trial> trials);
  // The config that is the reference, if any is.
  std::optional<kernels::Config> reference_config() const;
  // Makes this config the reference, unless it is wrong in itself.
  bool adopt(const kernels::Config& config);
  // Verifies it, and times nothing.
  bool passes(const kernels::Config& config);
  // Verifies an entry that has passed, as a race does, and times nothing.
  v1::Trial check_again(const Entry& entry);
  // What the reference's outputs leave unverified.
  const std::vector<std::string>& doubts() const { return doubts_; }

  // `best_ms` is the best time so far, or 0. The trial lacks its id, source and time stamp. One
  // that crashes or is disturbed is measured once more. Other clients may get a turn first.
  v1::Trial measure(const Entry& entry, double best_ms, v1::Objective objective = v1::TIME);
  // See InterferenceDetector.
  std::optional<int64_t> take_disturbed_since() { return interference_.take_disturbed_since(); }
  // Verifies the entries again and times them in turns, so that a drift favours none. A trial is
  // marked disturbed if a second round was too.
  std::vector<v1::Trial> race(std::span<const Entry> entries, v1::Objective objective = v1::TIME);
  // Races those of the configs that are valid here, or else the default. Throws if none works.
  double fastest_ms(std::span<const kernels::Config> configs);

  // With the alignments that its buffers need, and the binary if it has been built.
  v1::Plan plan_for_app(const kernels::Config& config) const;

 private:
  v1::Plan plan(const kernels::Config& config) const;
  v1::Plan plan(const Entry& entry) const;
  void wait_for(const Build& build);
  v1::Trial run_reference();
  v1::Trial built_trial(const Entry& entry);
  v1::Trial measure_once(const Entry& entry, double best_ms, v1::Objective objective);
  v1::Trial run_alone(const Entry& entry, worker::Measure measure);
  std::optional<double> time_control(const v1::Plan& plan);
  std::vector<v1::Trial> run(worker::Measure measure, const Limits& limits);

  Device::Lease& lease_;
  WorkerProcess& runner_;
  CompilePool& compile_pool_;
  bool builds_apart_;
  datasets::Store& store_;
  kernels::Task task_;
  Limits limits_;
  const RequestContext& caller_;
  kernels::DefaultConfig default_config_;
  worker::Request preparation_;
  bool needs_reference_ = false;
  std::optional<v1::Plan> reference_;
  kernels::Config reference_config_ = default_config_.config;
  std::shared_ptr<const Build> reference_build_;
  std::optional<kernels::Config> recalled_;
  std::vector<std::string> doubts_;
  bool has_run_default_ = false;
  bool is_prepared_ = false;
  // The runner that was prepared. A build that shares it may have ended it since.
  pid_t prepared_process_ = 0;
  bool has_frozen_ = false;
  Seconds preparing_{0};
  InterferenceDetector interference_;
};

}  // namespace shortlist::server
