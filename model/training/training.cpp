#include "model/training/training.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "model/cost_model/cost_model.h"
#include "model/training/fitting.h"

namespace shortlist::model {
namespace {

constexpr size_t kLeastTestTrials = 5;
constexpr size_t kLeastTestGroups = 3;
constexpr size_t kMostTestGroups = 24;
constexpr size_t kMostTestTrials = 2000;
constexpr size_t kTestPicks = 10;
// Two models of the same timings differ by about this much.
constexpr double kTestNoise = 0.005;

Notes pointers(const std::vector<GroupNote>& notes) {
  Notes all;
  for (const GroupNote& note : notes) all.push_back(&note);
  return all;
}

// The mean share of a model's first picks among a group's configs. Earlier picks count for more.
double ranking_quality(const Model& model, const Survey& survey, const Record& record) {
  const std::vector<Forecast> forecasts = Forecaster(model, survey, {}).forecast(record.points);
  std::vector<size_t> order(forecasts.size());
  std::iota(order.begin(), order.end(), 0);
  // The record is sorted by speed, which must not break ties.
  std::ranges::shuffle(order, std::mt19937_64(1));
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return forecasts[i].share; });
  double sum = 0;
  double weights = 0;
  for (size_t rank = 0; rank < std::min(order.size(), kTestPicks); ++rank) {
    const double weight = 1 / (1 + static_cast<double>(rank));
    sum += weight * record.shares[order[rank]];
    weights += weight;
  }
  return sum / weights;
}

// A third of the groups that are news to the current model, of kernels that it knows.
Notes choose_test(const Model::State& current, const Notes& notes) {
  Notes news;
  for (const GroupNote* note : notes) {
    const auto family = current.families.find(note->family);
    if (family != current.families.end() && note->trials >= kLeastTestTrials &&
        !std::ranges::binary_search(family->second.groups, note->fingerprint)) {
      news.push_back(note);
    }
  }
  std::ranges::sort(news, {}, &GroupNote::fingerprint);
  news.resize(news.size() < 3 * kLeastTestGroups ? 0 : std::min(news.size() / 3, kMostTestGroups));
  return news;
}

}  // namespace

Model train(const std::vector<GroupSource>& groups, const TrainingOptions& options) {
  const std::vector<GroupNote> notes = take_notes(groups, options);
  return Model(
      std::make_shared<Model::State>(fit_model(pointers(notes), {}, Survey::Sight::kAll, options)));
}

Retrained retrain(const Model& current, const std::vector<GroupSource>& groups,
                  const TrainingOptions& options) {
  const std::vector<GroupNote> notes = take_notes(groups, options);
  const Notes all = pointers(notes);
  const auto fit = [&](const Notes& some) {
    return std::make_shared<Model::State>(
        fit_model(some, current.state(), Survey::Sight::kAll, options));
  };
  const std::shared_ptr<Model::State> state = fit(all);
  const Notes test = choose_test(current.state(), all);
  if (test.empty()) {
    state->info.set_verdict("too few new groups to hold any out");
    return {Model(state), true};
  }

  Notes rest = all;
  std::erase_if(rest, [&](const GroupNote* note) { return std::ranges::count(test, note) != 0; });
  const Model candidate(fit(rest));
  double before = 0;
  double after = 0;
  for (const GroupNote* note : test) {
    options.checkpoint();
    Record record(note->source->load());
    record.thin(kMostTestTrials);
    const Survey survey(record.task);
    before += ranking_quality(current, survey, record) / static_cast<double>(test.size());
    after += ranking_quality(candidate, survey, record) / static_cast<double>(test.size());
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
