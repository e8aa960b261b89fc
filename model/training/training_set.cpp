#include "model/training/training_set.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "model/features/parallel.h"

namespace shortlist::model {
namespace {

// A search's pick gets about as near the optimum as this many random configs do.
constexpr double kDrawsPerPick = 10;
// Random search reaches about 0.4 of the optimum in one draw, 0.75 in 10 and 0.87 in 50.
constexpr double kGapOfOneDraw = 0.6;
constexpr double kGapDecay = 0.4;
// How much that counts beside the trees' own opinion of a group's best, which counts 1.
constexpr double kLeastCertainty = 0.5;
constexpr double kDrawsForEqualCertainty = 200;
// The slowest configs count a quarter as much as the fastest.
constexpr double kSlowWeight = 0.3;
// Threads cost more to start than they save on fewer.
constexpr size_t kRowsForThreads = 5000;
// Enough to even out the groups' sizes. Training on one core takes one at a time, and so can pause
// after each.
constexpr size_t kGroupsPerHelper = 4;

}  // namespace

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
        .trials = static_cast<size_t>(std::ranges::count_if(timings.trials(), is_informative)),
        .is_counted = group.device().type() != "cpu" && is_worth_analysing(group.spec()),
        .is_tiled = is_tiled(group)});
    for (const v1::Variant& variant : group.spec().variants()) {
      if (!variant.name().empty()) info.axes.insert(kernels::kVariantKey);
      for (const v1::Parameter& parameter : variant.parameters())
        info.axes.insert(parameter.name());
    }
    for (const v1::Trial& trial : timings.trials()) {
      const auto variant = trial.config().find(kernels::kVariantKey);
      if (variant != trial.config().end() && variant->second.has_text() && is_informative(trial)) {
        info.variants.insert(variant->second.text());
      }
    }
  }
  return infos;
}

LabelledGroup::LabelledGroup(const v1::Timings& timings) : task(timings.group()) {
  // The latest result of each config counts.
  std::map<kernels::Point, double> times;
  std::map<kernels::Point, const v1::CompilerReport*> report_of;
  double picked = 0;
  for (const v1::Trial& trial : timings.trials()) {
    if (!is_informative(trial)) continue;
    const bool works = trial.status() == v1::Trial::OK;
    const auto [entry, is_new] = times.insert_or_assign(
        task.point(kernels::from_proto(trial.config())), works ? trial.time_ms() : INFINITY);
    report_of[entry->first] = &trial.report();
    picked += static_cast<int>(
        is_new && (trial.source() == v1::Trial::TUNED || trial.source() == v1::Trial::SUGGESTED));
  }
  std::vector<std::pair<double, const kernels::Point*>> order;
  order.reserve(times.size());
  for (const auto& [point, time] : times) order.emplace_back(time, &point);
  std::ranges::stable_sort(order, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [time, point] : order) {
    points.push_back(*point);
    reports.push_back(*report_of.at(*point));
    shares.push_back(std::isinf(time) ? 0 : static_cast<float>(order[0].first / time));
  }
  const double draws = static_cast<double>(points.size()) + (kDrawsPerPick - 1) * picked;
  likely_top = 1 - kGapOfOneDraw * std::pow(draws, -kGapDecay);
  certainty = kLeastCertainty + draws / kDrawsForEqualCertainty;
}

void LabelledGroup::thin(size_t most) {
  if (points.size() <= most) return;
  // The order of the fast ones is what a search needs most.
  const size_t fastest = most / 4;
  for (size_t i = fastest; i < most; ++i) {
    const size_t from = fastest + (i - fastest) * (points.size() - fastest) / (most - fastest);
    std::swap(points[i], points[from]);
    std::swap(shares[i], shares[from]);
    std::swap(reports[i], reports[from]);
  }
  points.resize(most);
  shares.resize(most);
  reports.resize(most);
}

void TrainingSet::end_group(const LabelledGroup& labelled, double weight) {
  for (const float share : labelled.shares) {
    shares.push_back(share);
    // Only the order of the fast ones matters.
    weights.push_back(static_cast<float>(weight * (kSlowWeight + share * share)));
  }
  groups.push_back({shares.size(), labelled.likely_top, labelled.certainty});
}

void TrainingSet::add_groups(
    const Groups& infos, const TrainingOptions& options,
    const std::function<void(size_t, LabelledGroup&, TrainingSet&)>& add_rows) {
  const size_t batch = 1 + kGroupsPerHelper * (core_count() - 1);
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  for (size_t first = 0; first < infos.size(); first += batch) {
    // Only this thread reads the store or pauses.
    std::vector<LabelledGroup> labelled;
    for (size_t i = first; i < std::min(infos.size(), first + batch); ++i) {
      options.checkpoint();
      labelled.emplace_back(infos[i]->source->load());
    }
    std::vector<TrainingSet> parts(labelled.size());
    for_ranges(
        parts.size(), [&](size_t i, size_t /*end*/) { add_rows(first + i, labelled[i], parts[i]); },
        1);
    for (const TrainingSet& part : parts) {
      for (const Group& group : part.groups)
        groups.push_back({shares.size() + group.end, group.likely_top, group.certainty});
      append(table.cells, part.table.cells);
      append(bases, part.bases);
      append(shares, part.shares);
      append(weights, part.weights);
    }
  }
}

// Squared error, with a free scale for each group. A tuning stores only good guesses, so its best
// is not the optimum and its worst is not bad: taken at face value, it would teach that they are.
Booster TrainingSet::fit(Booster::Settings settings, const TrainingOptions& options,
                         float most_error) const {
  settings.threads = shares.size() < kRowsForThreads ? 1 : core_count();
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
        gradients[row] = weights[row] * std::clamp(bases[row] + outputs[row] -
                                                       static_cast<float>(top) * shares[row],
                                                   -most_error, most_error);
        curvatures[row] = weights[row];
      }
      begin = group.end;
    }
  });
}

}  // namespace shortlist::model
