#include "model/training/training_set.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"

namespace shortlist::model {

std::vector<GroupInfo> inspect_groups(const std::vector<GroupSource>& groups,
                                      const TrainingOptions& options) {
  std::vector<GroupInfo> infos;
  for (const GroupSource& source : groups) {
    options.checkpoint();
    const v1::Timings timings = source.load();
    const auto works = [](const v1::Trial& trial) {
      return is_informative(trial) && trial.status() == v1::Trial::OK;
    };
    if (std::ranges::none_of(timings.trials(), works)) continue;
    const v1::Group& group = timings.group();
    GroupInfo& info = infos.emplace_back(GroupInfo{
        .source = &source,
        .family = kernels::family_id(group.spec()),
        .kernel = group.spec().name(),
        .device = group.device(),
        .problem = kernels::from_proto(group.problem()),
        .fingerprint = fingerprint(timings),
        .trials = static_cast<size_t>(std::ranges::count_if(timings.trials(), is_informative))});
    for (const v1::Variant& variant : group.spec().variants()) {
      if (!variant.name().empty()) info.axes.insert(kernels::kVariantKey);
      for (const v1::Parameter& parameter : variant.parameters())
        info.axes.insert(parameter.name());
    }
  }
  return infos;
}

LabelledGroup::LabelledGroup(const v1::Timings& timings) : task(timings.group()) {
  // The latest result of each config counts.
  std::map<kernels::Point, double> times;
  double picked = 0;
  for (const v1::Trial& trial : timings.trials()) {
    if (!is_informative(trial)) continue;
    const bool works = trial.status() == v1::Trial::OK;
    const auto [entry, is_new] =
        times.try_emplace(task.point(kernels::from_proto(trial.config())), INFINITY);
    if (works) entry->second = trial.time_ms();
    picked += static_cast<int>(
        is_new && (trial.source() == v1::Trial::TUNED || trial.source() == v1::Trial::SUGGESTED));
  }
  std::vector<std::pair<double, const kernels::Point*>> order;
  order.reserve(times.size());
  for (const auto& [point, time] : times) order.emplace_back(time, &point);
  std::ranges::stable_sort(order, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [time, point] : order) {
    points.push_back(*point);
    shares.push_back(std::isinf(time) ? 0 : static_cast<float>(order[0].first / time));
  }
  // A search's pick gets about as near the optimum as ten random configs do.
  const double draws = static_cast<double>(points.size()) + 9 * picked;
  likely_top = 1 - 0.6 * std::pow(draws, -0.4);
  certainty = 0.5 + draws / 200;
}

void LabelledGroup::thin(size_t most) {
  if (points.size() <= most) return;
  const size_t fastest = most / 4;
  for (size_t i = fastest; i < most; ++i) {
    const size_t from = fastest + (i - fastest) * (points.size() - fastest) / (most - fastest);
    std::swap(points[i], points[from]);
    std::swap(shares[i], shares[from]);
  }
  points.resize(most);
  shares.resize(most);
}

void TrainingSet::end_group(const LabelledGroup& labelled, double weight) {
  for (const float share : labelled.shares) {
    shares.push_back(share);
    // Only the order of the fast ones matters.
    weights.push_back(static_cast<float>(weight * (0.3 + share * share)));
  }
  groups.push_back({shares.size(), labelled.likely_top, labelled.certainty});
}

// Squared error, with a free scale for each group. A tuning stores only good guesses, so its best
// is not the optimum and its worst is not bad: taken at face value, it would teach that they are.
Booster TrainingSet::fit(const Booster::Settings& settings, const TrainingOptions& options) const {
  return Booster::fit(table, settings, [&](auto outputs, auto gradients, auto curvatures) {
    options.checkpoint();
    size_t begin = 0;
    for (const Group& group : groups) {
      double agreement = 0;
      double norm = 0;
      for (size_t row = begin; row < group.end; ++row) {
        agreement += weights[row] * shares[row] * (bases[row] + outputs[row]);
        norm += weights[row] * shares[row] * shares[row];
      }
      const double top = std::min(
          1.0, (agreement / norm + group.certainty * group.likely_top) / (1 + group.certainty));
      for (size_t row = begin; row < group.end; ++row) {
        gradients[row] =
            weights[row] * (bases[row] + outputs[row] - static_cast<float>(top) * shares[row]);
        curvatures[row] = weights[row];
      }
      begin = group.end;
    }
  });
}

}  // namespace shortlist::model
