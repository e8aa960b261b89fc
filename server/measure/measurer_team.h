#pragma once

#include <functional>
#include <list>
#include <optional>
#include <span>

#include "server/measure/measurer.h"

namespace shortlist::server {

// Spreads one task's trials over identical devices. The lead's device builds for all of them, and
// they all judge by the lead's reference. With no other device, it is the lead alone.
class MeasurerTeam {
 public:
  // The leases must outlive it.
  MeasurerTeam(Measurer& lead, const Device::Leases& others, const RequestContext& caller);

  Measurer& lead() const { return lead_; }
  size_t size() const { return 1 + helpers_.size(); }

  // Its functions are called one at a time, from any thread.
  struct Batch {
    std::span<const Measurer::Entry> entries;
    // As in Measurer::measure.
    std::function<double()> best_ms;
    // The last argument is Measurer::take_disturbed_since().
    std::function<void(size_t entry, v1::Trial& trial, std::optional<int64_t>)> on_trial;
    // No entry starts once this is true.
    std::function<bool()> is_over = [] { return false; };
  };
  // Each device takes the next entry as soon as it is free. One that cannot be used, other than the
  // lead's, leaves the team with a note.
  void measure(const Batch& batch);
  void release();

 private:
  struct Helper {
    Device::Lease& lease;
    std::optional<Measurer> measurer;
    bool has_left = false;
  };
  class Backlog;

  void help(Helper& helper, Backlog& backlog);

  Measurer& lead_;
  const RequestContext& caller_;
  std::list<Helper> helpers_;
};

}  // namespace shortlist::server
