#include "server/measure/measurer_team.h"

#include <fmt/core.h>

#include <future>
#include <mutex>
#include <set>
#include <vector>

namespace shortlist::server {

// The entries of a batch that no device has taken.
class MeasurerTeam::Backlog {
 public:
  explicit Backlog(const Batch& batch) : batch_(batch) {
    for (size_t i = 0; i < batch.entries.size(); ++i) left_.insert(i);
  }

  // False if none is left. If it throws, the entry is left to another device.
  bool measure_next(Measurer& measurer) {
    std::unique_lock lock(mutex_);
    if (left_.empty() || is_closed_ || batch_.is_over()) return false;
    const size_t entry = left_.extract(left_.begin()).value();
    const double best_ms = batch_.best_ms();
    lock.unlock();
    v1::Trial trial;
    try {
      trial = measurer.measure(batch_.entries[entry], best_ms);
    } catch (...) {
      lock.lock();
      left_.insert(entry);
      throw;
    }
    lock.lock();
    batch_.on_trial(entry, trial, measurer.take_disturbed_since());
    return true;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }

 private:
  const Batch& batch_;
  std::mutex mutex_;
  std::set<size_t> left_;
  bool is_closed_ = false;
};

MeasurerTeam::MeasurerTeam(Measurer& lead, const Device::Leases& others,
                           const RequestContext& caller)
    : lead_(lead), caller_(caller) {
  for (const auto& lease : others) helpers_.push_back({*lease});
}

void MeasurerTeam::measure(const Batch& batch) {
  Backlog backlog(batch);
  // Until a config has worked, there may be nothing for the others to judge by.
  while (lead_.lacks_reference() && backlog.measure_next(lead_)) {
  }
  std::vector<std::future<void>> helping;
  for (Helper& helper : helpers_) {
    if (helping.size() + 1 >= batch.entries.size() || lead_.lacks_reference()) break;
    if (!helper.measurer || helper.measurer->reference_config() != lead_.reference_config()) {
      helper.measurer.emplace(lead_, helper.lease);
    }
    helping.push_back(std::async(std::launch::async, [&] { help(helper, backlog); }));
  }
  try {
    while (backlog.measure_next(lead_)) {
    }
    for (std::future<void>& each : helping) each.get();
  } catch (...) {
    backlog.close();
    throw;
  }
  helpers_.remove_if([](const Helper& helper) { return helper.has_left; });
  while (backlog.measure_next(lead_)) {
  }
}

void MeasurerTeam::help(Helper& helper, Backlog& backlog) {
  try {
    while (backlog.measure_next(helper.measurer.value())) {
    }
  } catch (const Unfinished&) {
    throw;
  } catch (const datasets::StoreError&) {
    throw;
  } catch (const std::runtime_error& error) {
    helper.has_left = true;
    caller_.note(fmt::format("device {} is left out: {}",
                             helper.lease.device().known_profile().index(), error.what()));
  }
}

void MeasurerTeam::release() {
  lead_.release();
  for (Helper& helper : helpers_) {
    if (helper.measurer) helper.measurer->release();
  }
}

}  // namespace shortlist::server
