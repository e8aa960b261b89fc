#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "server/base/request_context.h"
#include "shortlist/v1/choice.pb.h"

namespace shortlist::server {

// Tells when other work on the device is spoiling timings. One sign is a wide spread among a
// trial's runs. The other is drift in the control: a config that is timed again now and then.
class InterferenceDetector {
 public:
  explicit InterferenceDetector(bool is_cpu) : is_cpu_(is_cpu) {}

  bool is_wide(const v1::Plan& plan, const v1::Trial& trial) const;

  // Times a plan that has passed before. It gives nothing if the plan fails.
  using Timer = std::function<std::optional<double>(const v1::Plan&)>;
  // For a trial of `plan` that has just ended well.
  bool is_disturbed(const v1::Plan& plan, const v1::Trial& trial, const Timer& time_ms);

  // Once for each drift: trials that ended since this time, in Unix ms, cannot be trusted after
  // all.
  std::optional<int64_t> take_disturbed_since() { return std::exchange(disturbed_since_, {}); }

 private:
  bool is_slower(const v1::Plan& plan, double time_ms, double usual_ms) const;
  void check(const Timer& time_ms);
  void distrust(int64_t since_unix_ms);

  bool is_cpu_;
  std::optional<v1::Plan> plan_;
  double usual_ms_ = 0;
  int64_t usual_since_unix_ms_ = 0;
  int64_t steady_unix_ms_ = 0;
  Clock::time_point due_;
  bool is_drifting_ = false;
  std::optional<int64_t> disturbed_since_;
};

}  // namespace shortlist::server
