#include "server/jobs/collect.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <set>

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "server/jobs/choices.h"
#include "server/jobs/sweep.h"
#include "server/measure/diagnosis.h"
#include "server/measure/measurer_team.h"
#include "server/measure/reference_vote.h"
#include "server/storage/trial_history.h"

namespace shortlist::server {
namespace {

// For each compile worker. A batch must be large enough to pay for putting its problem on the
// device. The first ones are smaller, so that a short time limit leaves every problem with a share.
constexpr size_t kMostBatchPerWorker = Packer::kMaxMembers;
constexpr uint32_t kMaxSamples = 500'000;

// One problem's part of the work.
struct Part {
  Part(Measurer lead, const Device::Leases& others, datasets::Store& store,
       std::vector<kernels::Config> sweep, const RequestContext& caller)
      : measurer(std::move(lead)),
        team(measurer, others, caller),
        history(store, measurer.task()),
        configs(std::move(sweep)) {}

  Measurer measurer;
  MeasurerTeam team;
  TrialHistory history;
  std::vector<kernels::Config> configs;
  // Being built, or built and waiting.
  std::vector<Measurer::Entry> batch;
  double best_ms = 0;

  void fill_batch(size_t size, std::optional<Packer>& packer) {
    const size_t count = std::min(size - std::min(size, batch.size()), configs.size());
    const std::span<const kernels::Config> next(configs.data(), count);
    if (packer) {
      std::ranges::move(measurer.start_builds(next, *packer), std::back_inserter(batch));
    } else {
      for (const kernels::Config& config : next) batch.push_back(measurer.start_build(config));
    }
    configs.erase(configs.begin(), configs.begin() + count);
  }

  // Whether no more than this share of the batch is still being built.
  bool is_ready(double stragglers) {
    for (Measurer::Entry& entry : batch) measurer.unpack_if_failed(entry);
    return std::ranges::count(batch, false, &Measurer::Entry::is_built) <=
           stragglers * batch.size();
  }

  std::vector<Measurer::Entry> take_built() {
    const auto built =
        std::ranges::stable_partition(batch, std::not_fn(&Measurer::Entry::is_built));
    std::vector<Measurer::Entry> taken(built.begin(), built.end());
    batch.erase(built.begin(), built.end());
    return taken;
  }

  void skip_known() {
    const std::set<kernels::Config> known = history.tried(measurer.limits());
    const std::vector<v1::Trial> stored = history.first_hand();
    measurer.recall(stored);
    for (const v1::Trial& trial : stored) {
      if (trial.source() == v1::Trial::COLLECTED) note_time(trial);
    }
    std::erase_if(configs, [&](const kernels::Config& config) { return known.contains(config); });
  }

  void measure(std::span<const Measurer::Entry> entries, const std::function<bool()>& is_over,
               const std::function<void(const v1::Trial&)>& on_trial) {
    measurer.ensure_reference();
    team.measure({.entries = entries,
                  .best_ms = [&] { return best_ms; },
                  .on_trial =
                      [&](size_t /*entry*/, v1::Trial& trial, std::optional<int64_t> since) {
                        if (since) history.mark_disturbed(*since);
                        history.record(trial, v1::Trial::COLLECTED);
                        note_time(trial);
                        on_trial(trial);
                      },
                  .is_over = is_over});
  }

  // So that a sweep does not store the wrong configs as the right ones. Returns the doubts.
  std::vector<std::string> vote(const RequestContext& caller) {
    std::optional<std::string> doubt;
    if (measurer.reference_config()) {
      const auto measure_again = [&](const kernels::Config& config) {
        best_ms = 0;
        const Measurer::Entry entry = measurer.start_build(config);
        measure({&entry, 1}, [] { return false; }, [](const v1::Trial& /*trial*/) {});
      };
      doubt =
          vote_on_reference(measurer, by_config(history.first_hand()), measure_again, caller).doubt;
      measurer.release();
    }
    std::vector<std::string> doubts = measurer.doubts();
    if (doubt) doubts.push_back(*doubt);
    return doubts;
  }

  void note_time(const v1::Trial& trial) {
    if (trial.has_time_ms() && (best_ms == 0 || trial.time_ms() < best_ms)) {
      best_ms = trial.time_ms();
    }
  }
};

void check(const v1::CollectRequest& request) {
  if (request.samples() == 0 || request.samples() > kMaxSamples) {
    throw kernels::BadInput(fmt::format("the number of samples must be from 1 to {}", kMaxSamples));
  }
  if (request.shard_index() >= std::max(request.shard_count(), 1U)) {
    throw kernels::BadInput(
        "a shard's index counts from 0, and must be below the number of shards");
  }
  if (request.guided() && request.by_variant()) {
    throw kernels::BadInput("a sweep can be guided or by variant, but not both");
  }
  if (request.has_seconds())
    kernels::check_positive(request.seconds(), "the time limit in seconds");
}

}  // namespace

void collect(const CollectJob& job, const model::Model& model, Device& device,
             datasets::Store& store, const BlobCache& blobs, const RequestContext& caller) {
  const auto& [request, tasks, limits, lease_others, on_trial, on_doubts] = job;
  check(request);
  std::vector<std::vector<kernels::Config>> sweeps = plan_sweeps(request, tasks, model);
  Device::Lease lease(device, caller);
  const Device::Leases others = lease_others();
  const auto start = Clock::now();
  const auto is_late = [&] {
    return job.request.has_seconds() && Clock::now() - start > Seconds(job.request.seconds());
  };

  std::deque<Part> parts;
  size_t total = 0;
  for (size_t i = 0; i < tasks.size(); ++i) {
    Part& part = parts.emplace_back(Measurer(lease, store, blobs, tasks[i], limits, caller), others,
                                    store, std::move(sweeps[i]), caller);
    part.skip_known();
    total += part.configs.size();
  }

  std::optional<Packer> packer;
  if (!request.no_packing()) packer.emplace(device.compile_pool(), store, limits);
  uint64_t added = 0;
  uint64_t disturbed = 0;
  std::vector<std::string> failures;
  for (size_t round = 1; added < total && !is_late(); ++round) {
    const size_t size = std::min(round, kMostBatchPerWorker) * device.compile_pool().count();
    for (Part& part : parts) {
      if (!is_late()) part.fill_batch(size, packer);
      // A slow build joins a later batch, except on a CPU device, where it would disturb timings.
      device.compile_pool().wait_until(
          [&] { return is_late() || part.is_ready(device.builds_apart() ? 0.4 : 0); }, caller);
      const std::vector<Measurer::Entry> batch = part.take_built();
      if (batch.empty() || is_late()) continue;
      // The next batch compiles while this one runs.
      if (device.builds_apart()) part.fill_batch(size, packer);
      part.measure(batch, is_late, [&](const v1::Trial& trial) {
        job.on_trial(part.measurer.task(), trial);
        if (trial.disturbed()) ++disturbed;
        if (trial.status() != v1::Trial::OK) failures.push_back(describe(trial));
        caller.progress("collecting", ++added, total);
      });
      part.team.release();
    }
  }
  for (Part& part : parts) {
    const std::vector<std::string> doubts = part.vote(caller);
    for (const std::string& doubt : doubts) caller.note(doubt);
    on_doubts(part.measurer.task(), doubts);
  }
  if (!failures.empty()) {
    caller.note(fmt::format("{} of {} trials failed. The first: {}", failures.size(), added,
                            failures.front()));
  }
  if (disturbed > 0) {
    caller.note(
        fmt::format("other work on the device disturbed {} or more of {} trials, which are kept "
                    "out of training",
                    disturbed, added));
  }
}

}  // namespace shortlist::server
