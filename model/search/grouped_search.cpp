#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/base/records.h"
#include "model/search/objective.h"
#include "model/search/strategies.h"

namespace shortlist::model {
namespace {

using kernels::Config;
using kernels::Point;
using Group = std::vector<size_t>;

// Parameters that share a condition join a group only while it has this few combinations, since
// a budget of tens of benchmarks must get through several groups.
constexpr double kMostLinked = 64;
// A spec may name a group of any size. This bounds the work of trying its combinations.
constexpr size_t kMostCombinations = 4096;

std::vector<Group> find_groups(const kernels::Task& task) {
  const std::vector<kernels::Axis>& axes = task.axes();
  const auto to_group = [&](const auto& names) {
    Group group;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (std::ranges::count(names, axes[axis].name) != 0) group.push_back(axis);
    }
    return group;
  };
  std::vector<Group> groups;
  const auto add = [&](const Group& group) {
    const auto covers = [&](const Group& other) { return std::ranges::includes(other, group); };
    if (!group.empty() && std::ranges::none_of(groups, covers)) groups.push_back(group);
  };
  for (const v1::Variant& variant : task.spec().variants()) {
    for (const v1::ParameterGroup& group : variant.groups()) add(to_group(group.names()));
  }
  if (groups.empty()) {
    for (const std::vector<std::string>& names : kernels::linked_parameters(task)) {
      const Group group = to_group(names);
      double combinations = 1;
      for (const size_t axis : group) combinations *= static_cast<double>(axes[axis].values.size());
      if (combinations <= kMostLinked || group.size() == 2) add(group);
    }
  }
  for (size_t axis = 0; axis < axes.size(); ++axis) add({axis});
  return groups;
}

class Grouped : public ModelStrategy {
 public:
  Grouped(const v1::Search& search, CandidateSet configs)
      : ModelStrategy(std::move(configs)),
        cost_(Objective(search)),
        groups_(find_groups(candidates().task())) {}

  std::vector<Config> propose(size_t count) override {
    std::vector<Config> proposed;
    while (proposed.size() < count) {
      std::erase_if(queue_, [&](size_t entry) { return !candidates()[entry].is_open; });
      // The next group starts from this one's results.
      if (queue_.empty() && (!proposed.empty() || !start_group())) break;
      proposed.push_back(hand_out(queue_.back()));
    }
    return proposed;
  }

  void tell(const v1::Trial& trial) override {
    const Point point = candidates().task().point(kernels::from_proto(trial.config()));
    candidates().exclude(point);
    if (trial.status() != v1::Trial::OK) return;
    const double cost = cost_(trial);
    if (cost >= centre_ms_) return;
    centre_ms_ = cost;
    centre_ = point;
  }

 private:
  void queue_combinations(std::span<const size_t> group, Point& point, size_t& tried) {
    if (group.empty()) {
      ++tried;
      if (const std::optional<size_t> entry = candidates().find_open(point))
        queue_.push_back(*entry);
    } else if (point[group[0]].is_none()) {
      queue_combinations(group.subspan(1), point, tried);
    } else {
      for (const kernels::Value& value : candidates().task().axes()[group[0]].values) {
        point[group[0]] = value;
        if (tried < kMostCombinations) queue_combinations(group.subspan(1), point, tried);
      }
    }
  }

  // False if the space has nothing left.
  bool start_group() {
    for (size_t i = 0; has_started_ && i < groups_.size() && queue_.empty(); ++i) {
      Point point = centre_;
      size_t tried = 0;
      queue_combinations(groups_[next_group_++ % groups_.size()], point, tried);
    }
    std::ranges::stable_sort(queue_, {},
                             [&](size_t entry) { return candidates()[entry].forecast.share; });
    if (!queue_.empty()) return true;
    // At first, and once no group can improve on the centre, the model picks a new one.
    candidates().refill(1);
    const std::vector<size_t> ranking = candidates().ranking();
    if (ranking.empty()) return false;
    queue_.push_back(ranking.front());
    centre_ = candidates()[ranking.front()].point;
    centre_ms_ = INFINITY;
    has_started_ = true;
    return true;
  }

  Cost cost_;
  std::vector<Group> groups_;
  size_t next_group_ = 0;
  // The most promising last.
  std::vector<size_t> queue_;
  bool has_started_ = false;
  Point centre_;
  double centre_ms_ = INFINITY;
};

}  // namespace

std::unique_ptr<Strategy> make_grouped(const v1::Search& search, CandidateSet candidates) {
  return std::make_unique<Grouped>(search, std::move(candidates));
}

}  // namespace shortlist::model
