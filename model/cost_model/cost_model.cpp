#include "model/cost_model/cost_model.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/base/identity.h"
#include "kernels/base/records.h"
#include "model/features/features.h"
#include "model/features/parallel.h"

namespace shortlist::model {
namespace {

using kernels::Point;

constexpr int kRoughTrees = 40;
constexpr size_t kMostOtherDevices = 6;
constexpr size_t kMostPrecedents = 4;
constexpr size_t kPrecedentTrials = 64;
constexpr size_t kPrecedentLeaders = 8;
constexpr float kLeastShare = 0.01F;

double doublings_apart(double one, double other) {
  const double distance = std::abs(std::log2(one / other));
  return std::isfinite(distance) ? distance : 0;
}

// From 1, for the same model of device, down towards 0.
double likeness(const v1::Device& one, const v1::Device& other) {
  if (one.name() == other.name()) return 1;
  const Hardware a(one);
  const Hardware b(other);
  const auto differ = [](const std::string& x, const std::string& y) {
    return !x.empty() && !y.empty() && x != y;
  };
  const auto bytes_per_cycle = [](const Hardware& hardware) {
    return hardware.bandwidth_gbps / (hardware.compute_units * hardware.clock_mhz);
  };
  const double distance = 0.2 + 3 * differ(one.type(), other.type()) +
                          0.7 * differ(one.vendor(), other.vendor()) +
                          0.3 * differ(one.architecture(), other.architecture()) +
                          0.3 * doublings_apart(a.subgroup_size, b.subgroup_size) +
                          0.3 * doublings_apart(bytes_per_cycle(a), bytes_per_cycle(b)) +
                          0.1 * doublings_apart(a.compute_units, b.compute_units);
  return std::exp(-distance);
}

// Size by size, so that 1 x 4096 is not taken for 64 x 64.
double likeness(const kernels::Problem& one, const kernels::Problem& other) {
  double distance = 0;
  for (const auto& [name, value] : one) {
    const auto entry = other.find(name);
    if (entry == other.end() || entry->second == value) continue;
    const bool are_sizes = value.is_number() && entry->second.is_number();
    distance += are_sizes ? doublings_apart(value.real(), entry->second.real()) / 3 : 1;
  }
  return 1 / (1 + distance);
}

// The fastest of a group's timed trials, first, and an even spread of the others.
std::vector<const v1::Trial*> digest(const v1::Timings& timings) {
  std::vector<const v1::Trial*> trials;
  for (const v1::Trial& trial : timings.trials()) {
    if (is_informative(trial) && trial.status() == v1::Trial::OK) trials.push_back(&trial);
  }
  std::ranges::stable_sort(trials, {}, &v1::Trial::time_ms);
  if (trials.size() > kPrecedentTrials) {
    constexpr size_t kHalf = kPrecedentTrials / 2;
    for (size_t i = 0; i < kHalf; ++i) {
      trials[kHalf + i] = trials[kHalf + i * (trials.size() - kHalf) / kHalf];
    }
    trials.resize(kPrecedentTrials);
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

Forecaster::Forecaster(Model model, Survey survey, std::span<const v1::Timings> related)
    : model_(std::move(model)),
      survey_(std::move(survey)),
      frame_(survey_.frame(task().device())),
      atlas_(survey_, frame_) {
  const auto& families = model_.state().families;
  if (const auto entry = families.find(kernels::family_id(task().spec()));
      entry != families.end()) {
    family_ = &entry->second;
    add_views();
  }
  add_precedents(related);
}

// Trees extrapolate to a new device by arbitrary splits. What they say of the known devices rests
// on timings, so a new device gets the mean of those, and their differences become the doubts.
void Forecaster::add_views() {
  const v1::Device& device = task().device();
  std::vector<std::pair<double, const v1::Device*>> others;
  for (const v1::Device& known : family_->devices) {
    if (known.name() == device.name()) {
      knows_device_ = true;
    } else {
      others.emplace_back(likeness(device, known), &known);
    }
  }
  std::ranges::stable_sort(others, std::greater(), [](const auto& other) { return other.first; });
  others.resize(std::min(others.size(), kMostOtherDevices));
  double total = 0;
  for (const auto& other : others) total += other.first;

  // Timings from another kind of device altogether say little.
  family_weight_ = knows_device_ ? 1 : std::min(1.0, 0.2 + 4 * total);
  const double own = knows_device_ ? 1 : 0.15;
  views_.push_back({frame_, {family_->columns, task(), device}, own, 0});
  for (const auto& [like, other] : others) {
    if (knows_device_ && like < 0.1) continue;
    views_.push_back({.frame = survey_.frame(*other),
                      .rows = {family_->columns, task(), *other},
                      .weight = (1 - own) * like / total,
                      .doubt = std::sqrt((knows_device_ ? 0.3 : 1) / others.size())});
  }
}

void Forecaster::add_precedents(std::span<const v1::Timings> related) {
  std::vector<std::pair<double, const v1::Timings*>> nearest;
  for (const v1::Timings& timings : related) {
    const v1::Group& group = timings.group();
    nearest.emplace_back(likeness(task().device(), group.device()) *
                             likeness(task().problem(), kernels::from_proto(group.problem())),
                         &timings);
  }
  std::ranges::stable_sort(nearest, std::greater(), [](const auto& near) { return near.first; });
  nearest.resize(std::min(nearest.size(), kMostPrecedents));

  for (const auto& [like, timings] : nearest) {
    const std::vector<const v1::Trial*> trials = digest(*timings);
    std::vector<Point> points;
    for (const v1::Trial* trial : trials) {
      const kernels::Config config = kernels::from_proto(trial->config());
      points.push_back(task().point(config));
      if (points.size() <= kPrecedentLeaders && task().is_valid(config)) {
        related_leaders_.push_back(points.back());
      }
    }
    const bool is_learnt =
        family_ != nullptr && std::ranges::binary_search(family_->groups, fingerprint(*timings));
    if (is_learnt || trials.size() < 2) continue;

    // The group's best is taken to be as good as the best forecast among its trials.
    const std::vector<Forecast> forecasts = model_forecast(points);
    const double top = std::ranges::max_element(forecasts, {}, &Forecast::share)->share;
    std::vector<Observation> observations;
    observations.reserve(trials.size());
    for (size_t i = 0; i < trials.size(); ++i) {
      observations.push_back(
          {&forecasts[i], std::max(top, 0.85) * trials[0]->time_ms() / trials[i]->time_ms()});
    }
    Process process(errors());
    process.fit(observations);
    // The same task before an edit outweighs all else.
    precedents_.push_back({process, like == 1 ? 20 : like * (knows_device_ ? 0.5 : 4)});
  }
}

std::vector<float> Forecaster::general_shares(std::span<const Work> works, int most_trees) const {
  const bool matters =
      family_ == nullptr || family_weight_ < 1 || family_->prior_weight > kLeastPrior;
  return model::general_shares(model_.state(), frame_, works, matters, most_trees);
}

std::vector<float> Forecaster::view_shares(const View& view, std::span<const Point> points,
                                           std::span<const Work> works,
                                           std::span<const float> general, int most_trees) const {
  Table table{.columns = family_->columns.size()};
  table.cells.reserve(table.columns * points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    view.rows.append({view.frame, works[i]}, points[i], table.cells);
  }
  std::vector<float> shares = family_->booster.predict(table, most_trees);
  for (size_t i = 0; i < shares.size(); ++i) {
    const double learnt = shares[i] + family_base(family_->prior_weight, general[i]);
    shares[i] = static_cast<float>(std::lerp<double>(general[i], learnt, family_weight_));
  }
  return shares;
}

std::vector<float> Forecaster::rough_shares(std::span<const Point> points) const {
  const std::vector<Work> works = survey_.works(points);
  if (family_ == nullptr) return general_shares(works, kRoughTrees);
  const View& weightiest = *std::ranges::max_element(views_, {}, &View::weight);
  std::vector<float> general;
  if (family_->prior_weight > kLeastPrior || family_weight_ < 1) {
    general = general_shares(works, kRoughTrees);
  }
  general.resize(points.size());
  return view_shares(weightiest, points, works, general, kRoughTrees);
}

std::vector<Forecast> Forecaster::model_forecast(std::span<const Point> points) const {
  const std::vector<Work> works = survey_.works(points);
  const std::vector<float> general = general_shares(works, 0);
  std::vector<std::vector<float>> opinions;
  opinions.reserve(views_.size());
  for (const View& view : views_) opinions.push_back(view_shares(view, points, works, general, 0));

  std::vector<Forecast> forecasts(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    Forecast& forecast = forecasts[i];
    const Facts facts(frame_, works[i]);
    double share = views_.empty() ? general[i] : 0;
    for (size_t view = 0; view < views_.size(); ++view) {
      share += views_[view].weight * opinions[view][i];
    }
    forecast.share = std::max(static_cast<float>(share), kLeastShare);
    forecast.place = atlas_.place(points[i], facts);
    for (size_t view = 1; view < views_.size(); ++view) {
      forecast.doubts.push_back(views_[view].doubt * (opinions[view][i] - share));
    }
    const double rule_doubt = family_ == nullptr ? 1 : 0.2;
    forecast.doubts.push_back(rule_doubt * (general_base(facts.rule_of_thumb) - share));
  }
  return forecasts;
}

void Forecaster::apply_precedents(std::span<Forecast> forecasts) const {
  double total = 1;
  std::vector<Posterior> opinions;
  for (const Precedent& precedent : precedents_) {
    total += precedent.weight;
    opinions.push_back(precedent.process.posterior(pointers(forecasts)));
  }
  for (size_t i = 0; i < forecasts.size(); ++i) {
    const double before = forecasts[i].share;
    double share = before;
    for (size_t j = 0; j < opinions.size(); ++j) {
      const double change = opinions[j].mean(i) - before;
      share += change * precedents_[j].weight / total;
      forecasts[i].doubts.push_back(change * 0.5 / std::sqrt(opinions.size()));
    }
    forecasts[i].share = std::max(static_cast<float>(share), kLeastShare);
  }
}

std::vector<Forecast> Forecaster::forecast(std::span<const Point> points) const {
  std::vector<Forecast> forecasts(points.size());
  for_ranges(points.size(), [&](size_t begin, size_t end) {
    std::vector<Forecast> part = model_forecast(points.subspan(begin, end - begin));
    if (!precedents_.empty()) apply_precedents(part);
    std::ranges::move(part, forecasts.begin() + begin);
  });
  return forecasts;
}

Process::Prior Forecaster::errors() const {
  double error = 0.17;
  if (family_ != nullptr) {
    const double learnt = knows_device_ ? 0.07 : 0.09;
    error = std::lerp(error, learnt, family_weight_ * (1 - family_->prior_weight));
  }
  return {error, atlas_.rates()};
}

}  // namespace shortlist::model
