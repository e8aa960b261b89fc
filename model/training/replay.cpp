#include "model/training/replay.h"

#include "kernels/base/records.h"

namespace shortlist::model {

RecordedDevice::RecordedDevice(const Record& record) : task_(record.task) {
  for (size_t i = 0; i < record.points.size(); ++i) shares_[record.points[i]] = record.shares[i];
}

std::optional<v1::Trial> RecordedDevice::step(Strategy& strategy) const {
  const std::vector<kernels::Config> next = strategy.propose(1);
  if (next.empty()) return std::nullopt;
  const float share = shares_.at(task_.point(next[0]));
  v1::Trial trial;
  *trial.mutable_config() = kernels::to_proto(next[0]);
  trial.set_source(v1::Trial::TUNED);
  trial.set_status(share > 0 ? v1::Trial::OK : v1::Trial::LAUNCH_FAILED);
  if (share > 0) trial.set_time_ms(1 / share);
  strategy.tell(trial);
  return trial;
}

}  // namespace shortlist::model
