#include "model/gp/gp_prior.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/base/records.h"
#include "model/cost_model/similarity.h"
#include "model/features/parallel.h"

namespace shortlist::model {
namespace {

using kernels::Point;

// Each related group costs a Gaussian process over this many of its trials, at every request.
constexpr size_t kMostRelated = 4;
constexpr size_t kRelatedTrials = 64;
// About as many as a default budget can try.
constexpr size_t kRelatedLeaders = 8;
// A related group's best is taken to be at least as near its optimum as a short search gets.
constexpr double kLeastRelatedTop = 0.85;
// Weights of a correction, beside the model's 1. The same task before an edit outweighs all else.
// Any other group outweighs a model that lacks this kernel or device, but not one that has both.
constexpr double kSameTaskWeight = 20;
constexpr double kWeightOverGuess = 4;
constexpr double kWeightOverKnown = 0.5;
// As much as a problem that differs in one option.
constexpr double kOtherCacheSimilarity = 0.5;
// A correction is as likely to be half wrong as right.
constexpr double kCorrectionDisagreement = 0.5;
// Typical errors of a predicted share: for a known kernel on a new device, and on a new problem.
constexpr double kNewDeviceError = 0.09;
constexpr double kNewProblemError = 0.07;

// The fastest of a group's timed trials, first, and an even spread of the others.
std::vector<const v1::Trial*> digest(const v1::Timings& timings) {
  std::vector<const v1::Trial*> trials;
  for (const v1::Trial& trial : timings.trials()) {
    if (is_informative(trial) && trial.status() == v1::Trial::OK) trials.push_back(&trial);
  }
  std::ranges::stable_sort(trials, {}, &v1::Trial::time_ms);
  if (trials.size() > kRelatedTrials) {
    constexpr size_t kHalf = kRelatedTrials / 2;
    for (size_t i = 0; i < kHalf; ++i) {
      trials[kHalf + i] = trials[kHalf + i * (trials.size() - kHalf) / kHalf];
    }
    trials.resize(kRelatedTrials);
  }
  return trials;
}

std::vector<const Forecast*> pointers(std::span<const Forecast> forecasts) {
  std::vector<const Forecast*> result;
  result.reserve(forecasts.size());
  for (const Forecast& forecast : forecasts) result.push_back(&forecast);
  return result;
}

}  // namespace

GpPrior::GpPrior(CostModel cost_model, std::span<const v1::Timings> related)
    : cost_model_(std::move(cost_model)), embedding_(cost_model_.extractor(), cost_model_.space()) {
  std::vector<std::pair<double, const v1::Timings*>> nearest;
  for (const v1::Timings& timings : related) {
    const v1::Group& group = timings.group();
    nearest.emplace_back(similarity(task().device(), group.device()) *
                             similarity(task().problem(), kernels::from_proto(group.problem())) *
                             (group.cache() == task().group().cache() ? 1 : kOtherCacheSimilarity),
                         &timings);
  }
  std::ranges::stable_sort(nearest, std::greater(), [](const auto& near) { return near.first; });
  nearest.resize(std::min(nearest.size(), kMostRelated));
  for (const auto& [like, timings] : nearest) add_related(*timings, like);
}

void GpPrior::add_related(const v1::Timings& timings, double similarity) {
  const std::vector<const v1::Trial*> trials = digest(timings);
  std::vector<Point> points;
  for (const v1::Trial* trial : trials) {
    const kernels::Config config = kernels::from_proto(trial->config());
    points.push_back(task().point(config));
    if (points.size() <= kRelatedLeaders && task().is_valid(config)) {
      related_leaders_.push_back(points.back());
    }
  }
  const Family* family = cost_model_.family();
  const bool is_learnt =
      family != nullptr && std::ranges::binary_search(family->groups, fingerprint(timings));
  if (is_learnt || trials.size() < 2) return;

  // The group's best is taken to be as good as the best forecast among its trials.
  const std::vector<Forecast> forecasts =
      uncorrected(points, cost_model_.extractor().workloads(points));
  const double top = std::max<double>(
      std::ranges::max_element(forecasts, {}, &Forecast::share)->share, kLeastRelatedTop);
  std::vector<Observation> observations;
  observations.reserve(trials.size());
  for (size_t i = 0; i < trials.size(); ++i) {
    observations.push_back({&forecasts[i], top * trials[0]->time_ms() / trials[i]->time_ms()});
  }
  GaussianProcess errors = process(constants());
  errors.fit(observations);
  const double weight = cost_model_.knows_device() ? kWeightOverKnown : kWeightOverGuess;
  corrections_.push_back({errors, similarity == 1 ? kSameTaskWeight : similarity * weight});
}

std::vector<Forecast> GpPrior::uncorrected(std::span<const Point> points,
                                           std::span<const Workload> workloads) const {
  std::vector<Prediction> predictions = cost_model_.predict(points, workloads);
  std::vector<Forecast> forecasts;
  forecasts.reserve(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    forecasts.push_back({std::move(predictions[i]),
                         embedding_.coordinates(points[i], {cost_model_.space(), workloads[i]})});
  }
  return forecasts;
}

void GpPrior::correct(std::span<Forecast> forecasts) const {
  double total = 1;
  std::vector<Posterior> opinions;
  for (const Correction& correction : corrections_) {
    total += correction.weight;
    opinions.push_back(correction.process.posterior(pointers(forecasts)));
  }
  for (size_t i = 0; i < forecasts.size(); ++i) {
    const double before = forecasts[i].share;
    double share = before;
    for (size_t j = 0; j < opinions.size(); ++j) {
      const double change = opinions[j].mean(i) - before;
      share += change * corrections_[j].weight / total;
      forecasts[i].disagreements.push_back(change * kCorrectionDisagreement /
                                           std::sqrt(opinions.size()));
    }
    forecasts[i].share = std::max(static_cast<float>(share), kLeastShare);
  }
}

std::vector<Forecast> GpPrior::forecast(std::span<const Point> points) const {
  const std::vector<Workload> workloads = cost_model_.extractor().workloads(points);
  std::vector<Forecast> forecasts(points.size());
  for_ranges(points.size(), [&](size_t begin, size_t end) {
    std::vector<Forecast> part = uncorrected(points.subspan(begin, end - begin),
                                             std::span(workloads).subspan(begin, end - begin));
    if (!corrections_.empty()) correct(part);
    std::ranges::move(part, forecasts.begin() + begin);
  });
  return forecasts;
}

SearchConstants GpPrior::constants() const {
  if (cost_model_.goes_by_counts()) return kCountedConstants;
  SearchConstants constants;
  if (const Family* family = cost_model_.family()) {
    constants.error =
        std::lerp(constants.error, cost_model_.knows_device() ? kNewProblemError : kNewDeviceError,
                  cost_model_.family_weight() * (1 - family->prior_weight));
  }
  return constants;
}

GaussianProcess GpPrior::process(const SearchConstants& constants) const {
  return GaussianProcess({constants, embedding_.rates(constants)});
}

}  // namespace shortlist::model
