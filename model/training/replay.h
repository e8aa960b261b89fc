#pragma once

#include <map>

#include "model/training/training_set.h"
#include "model/search/strategy.h"

namespace shortlist::model {

// A recorded group that stands in for its device.
class RecordedDevice {
 public:
  // The record must outlast it.
  explicit RecordedDevice(const Record& record);

  // Asks the strategy for a config, and tells it a trial in which the record's best takes 1 ms.
  // Absent if it has no more to propose.
  std::optional<v1::Trial> step(Strategy& strategy) const;

 private:
  const kernels::Task& task_;
  std::map<kernels::Point, float> shares_;
};

// The share of the best speed that such a trial has.
inline double share_of(const v1::Trial& trial) {
  return trial.has_time_ms() ? 1 / trial.time_ms() : 0;
}

}  // namespace shortlist::model
