#include "model/training/training.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "model/cost_model/cost_model.h"
#include "model/features/parallel.h"
#include "model/training/fitting.h"

namespace shortlist::model {
namespace {

// With fewer, a verdict would be luck.
constexpr size_t kLeastTestTrials = 5;
constexpr size_t kLeastTestGroups = 3;
// These keep the test to a second or two.
constexpr size_t kMostTestGroups = 24;
constexpr size_t kMostTestTrials = 2000;
// As many as a tuning tries by default.
constexpr size_t kTestPicks = 10;
// Two models of the same timings differ by about this much.
constexpr double kTestNoise = 0.005;

Groups pointers(const std::vector<GroupInfo>& infos) {
  Groups all;
  for (const GroupInfo& info : infos) all.push_back(&info);
  return all;
}

// The mean share of a model's first picks among a group's configs. Earlier picks count for more.
double ranking_quality(const Model& model, const FeatureExtractor& extractor,
                       const LabelledGroup& labelled) {
  const std::vector<Prediction> forecasts =
      CostModel(model, extractor).predict(labelled.points, extractor.workloads(labelled.points));
  std::vector<size_t> order(forecasts.size());
  std::iota(order.begin(), order.end(), 0);
  // The record is sorted by speed, which must not break ties.
  std::ranges::shuffle(order, std::mt19937_64(1));
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return forecasts[i].share; });
  double sum = 0;
  double weights = 0;
  for (size_t rank = 0; rank < std::min(order.size(), kTestPicks); ++rank) {
    const double weight = 1 / (1 + static_cast<double>(rank));
    sum += weight * labelled.shares[order[rank]];
    weights += weight;
  }
  return sum / weights;
}

// A third of the groups that are news to the current model, of kernels that it knows.
Groups choose_test(const Model::State& current, const Groups& infos) {
  Groups news;
  for (const GroupInfo* info : infos) {
    const auto family = current.families.find(info->family);
    if (family != current.families.end() && info->trials >= kLeastTestTrials &&
        !std::ranges::binary_search(family->second.groups, info->fingerprint)) {
      news.push_back(info);
    }
  }
  std::ranges::sort(news, {}, &GroupInfo::fingerprint);
  news.resize(news.size() < 3 * kLeastTestGroups ? 0 : std::min(news.size() / 3, kMostTestGroups));
  return news;
}

}  // namespace

Model train(const std::vector<GroupSource>& groups, const TrainingOptions& options) {
  const CoreLimit cores(options.threads);
  const std::vector<GroupInfo> infos = inspect_groups(groups, options);
  return Model(std::make_shared<Model::State>(
      fit_model(pointers(infos), {}, FeatureExtractor::Inputs::kAll, options)));
}

Retrained retrain(const Model& current, const std::vector<GroupSource>& groups,
                  const TrainingOptions& options) {
  const CoreLimit cores(options.threads);
  const std::vector<GroupInfo> infos = inspect_groups(groups, options);
  const Groups all = pointers(infos);
  const auto fit = [&](const Groups& some) {
    return std::make_shared<Model::State>(
        fit_model(some, current.state(), FeatureExtractor::Inputs::kAll, options));
  };
  const std::shared_ptr<Model::State> state = fit(all);
  const Groups test = choose_test(current.state(), all);
  if (test.empty()) {
    state->info.set_verdict("too few new groups to hold any out");
    return {Model(state), true};
  }

  Groups rest = all;
  std::erase_if(rest, [&](const GroupInfo* info) { return std::ranges::count(test, info) != 0; });
  const Model candidate(fit(rest));
  double before = 0;
  double after = 0;
  for (const GroupInfo* info : test) {
    options.checkpoint();
    LabelledGroup labelled(info->source->load());
    labelled.thin(kMostTestTrials);
    const FeatureExtractor extractor(labelled.task);
    before += ranking_quality(current, extractor, labelled) / static_cast<double>(test.size());
    after += ranking_quality(candidate, extractor, labelled) / static_cast<double>(test.size());
  }
  std::string verdict = fmt::format(
      "on {} held-out groups its first picks reach {:.3f} of the "
      "best, and the last model's {:.3f}",
      test.size(), after, before);
  state->info.set_quality(after);
  state->info.set_previous_quality(before);
  bool promote = after >= before - kTestNoise;
  const auto is_new = [&](const auto& entry) {
    return !current.state().families.contains(entry.first);
  };
  if (!promote && std::ranges::any_of(state->families, is_new)) {
    Model::State merged = current.state();
    merged.info = state->info;
    merged.families.merge(state->families);
    *state = std::move(merged);
    verdict += ", so it differs from that only in its new kernels";
    promote = true;
  }
  state->info.set_verdict(verdict);
  return {Model(state), promote};
}

}  // namespace shortlist::model
