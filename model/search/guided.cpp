#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <set>

#include "kernels/base/records.h"
#include "model/search/objective.h"
#include "model/search/strategies.h"

namespace shortlist::model {
namespace {

using kernels::Config;

// The process sees the fastest results, and the latest of the others.
constexpr size_t kMostObservations = 100;
constexpr size_t kFastestKept = 60;
// Fewer would leave a pick little choice.
constexpr size_t kLeastOpen = 512;
// The estimate draws this often among this many of the likeliest winners, which takes about 2 ms
// and leaves a sampling error of a few thousandths.
constexpr size_t kContenders = 200;
constexpr size_t kDraws = 200;
// With fewer results, the process has hardly left its prior.
constexpr size_t kLeastAutomatic = 6;
// Both are documented: for `--top-k auto`, and for a new kernel with no budget.
constexpr double kSatisfyingShare = 0.97;
constexpr double kNearOptimum = 0.98;
// A quick build cannot make up for more than this of a slow kernel.
constexpr double kMostBuildGain = 4;

double expected_improvement(double mean, double deviation, double best) {
  const double z = (mean - best) / deviation;
  const double density = std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi);
  return deviation * (z * std::erfc(-z / std::numbers::sqrt2) / 2 + density);
}

class Guided : public ModelStrategy {
 public:
  Guided(v1::Search search, CandidateSet configs, const std::optional<SearchConstants>& constants)
      : ModelStrategy(std::move(configs)),
        search_(std::move(search)),
        constants_(constants.value_or(candidates().prior().constants())),
        process_(candidates().prior().process(constants_)) {}

  std::vector<Config> propose(size_t count) override {
    update();
    candidates().refill(std::max(kLeastOpen, count));
    std::vector<size_t> entries = candidates().open();
    const size_t open = entries.size();
    entries.insert(entries.end(), pending_.begin(), pending_.end());
    Posterior posterior = posterior_of(entries);
    double best = best_share_;
    const auto assume_timed = [&](size_t i) {
      posterior.expect_timing(i, constants_.chance_of_timing);
      best = std::max(best, posterior.mean(i));
    };
    for (size_t i = open; i < entries.size(); ++i) assume_timed(i);

    std::vector<Config> proposed;
    while (proposed.size() < std::min(count, open)) {
      size_t chosen = 0;
      double most = -1;
      for (size_t i = 0; i < open; ++i) {
        if (!candidates()[entries[i]].is_open) continue;
        const double gain = promise(posterior.mean(i), posterior.deviation(i), best);
        if (gain > most || most < 0) std::tie(chosen, most) = std::pair(i, std::max(gain, 0.0));
      }
      proposed.push_back(hand_out(entries[chosen]));
      pending_.insert(entries[chosen]);
      if (proposed.size() < count) assume_timed(chosen);
    }
    return proposed;
  }

  size_t pick(std::span<const Candidate> ready) override {
    std::vector<kernels::Point> points;
    for (const Candidate& candidate : ready)
      points.push_back(candidates().task().point(candidate.config));
    const std::vector<size_t> entries = candidates().take(points);
    const bool any_built =
        std::ranges::any_of(ready, [](const Candidate& c) { return c.compile_ms.has_value(); });
    for (size_t i = 0; i < ready.size(); ++i) {
      // A failed build teaches as much as a failed run, and takes no benchmark.
      if (any_built && !ready[i].compile_ms && pending_.contains(entries[i])) {
        observe({entries[i], INFINITY, 0});
      }
    }
    update();
    const Posterior posterior = posterior_of(entries);
    std::vector<double> gains(ready.size(), -1);
    for (size_t i = 0; i < ready.size(); ++i) {
      if (any_built && !ready[i].compile_ms) continue;
      const double factor = build_factor(entries[i], ready[i], posterior.mean(i));
      gains[i] = promise(factor * posterior.mean(i), factor * posterior.deviation(i), best_share_);
    }
    return std::ranges::max_element(gains) - gains.begin();
  }

  void tell(const v1::Trial& trial) override {
    const kernels::Point point = candidates().task().point(kernels::from_proto(trial.config()));
    const size_t entry = candidates().take({&point, 1})[0];
    pending_.erase(entry);
    if (!is_informative(trial)) return;
    const bool works = trial.status() == v1::Trial::OK;
    observe({entry, works ? cost_(trial) : INFINITY, trial.compile_ms()});
  }

  std::optional<v1::Estimate> estimate() override {
    update();
    if (best_share_ == 0) return std::nullopt;
    std::vector<size_t> entries = candidates().open();
    entries.insert(entries.end(), pending_.begin(), pending_.end());
    std::vector<double> shares(kDraws, 1);
    if (!entries.empty()) {
      const std::vector<double> maxima =
          posterior_of(contenders(entries)).draw_maxima(kDraws, search_.seed());
      for (size_t i = 0; i < kDraws; ++i) {
        shares[i] = best_share_ / std::max(best_share_, maxima[i]);
      }
    }
    std::ranges::sort(shares);
    v1::Estimate estimate;
    const auto calibrated = [&](double share, double stretch, double doubt) {
      return entries.empty() ? 1 : std::pow(share, stretch) * (1 - doubt);
    };
    const double mean = std::reduce(shares.begin(), shares.end()) / kDraws;
    estimate.set_expected_share(
        calibrated(mean, constants_.expected_stretch, constants_.expected_doubt));
    estimate.set_low_share(std::min(estimate.expected_share(),
                                    calibrated(std::min(mean, shares[kDraws / 10]),
                                               constants_.low_stretch, constants_.low_doubt)));
    return estimate;
  }

  bool is_satisfied() override {
    if (results_.size() < kLeastAutomatic) return false;
    const std::optional<v1::Estimate> now = estimate();
    return now && now->expected_share() >= kSatisfyingShare;
  }

  bool is_near_optimum() override {
    const std::optional<v1::Estimate> now = estimate();
    return now && now->low_share() >= kNearOptimum;
  }

 private:
  struct Result {
    size_t entry;
    // Infinite for a failure.
    double cost_ms;
    double compile_ms;
  };

  void observe(const Result& result) {
    pending_.erase(result.entry);
    std::erase_if(results_, [&](const Result& earlier) { return earlier.entry == result.entry; });
    results_.push_back(result);
    is_stale_ = true;
  }

  // The longer a search has run, the less is left near its best config, so it asks for a wider
  // margin and looks further afield.
  double promise(double mean, double deviation, double best) const {
    const auto count = static_cast<double>(results_.size());
    const double margin =
        constants_.widest_margin * count / (count + constants_.results_for_half_margin);
    return expected_improvement(mean, deviation, best * (1 + margin));
  }

  // What the compiler's report and time say of a config's speed, beyond its forecast.
  double build_factor(size_t entry, const Candidate& candidate, double share) {
    const auto [known, is_new] = report_factors_.try_emplace(
        {entry, candidate.report.registers(), candidate.report.spill_bytes()});
    if (is_new)
      known->second = candidates().prior().cost_model().report_factor(candidates()[entry].point,
                                                                      candidate.report);
    double factor = known->second;
    if (candidate.compile_ms && best_share_ > 0 && share > 0) {
      const double usual = optimum_ms_ / share;
      const double own = objective_.cost_ms(usual, *candidate.compile_ms - mean_compile_ms_);
      factor *= usual / std::max(own, usual / kMostBuildGain);
    }
    return factor;
  }

  Posterior posterior_of(std::span<const size_t> entries) {
    std::vector<const Forecast*> forecasts;
    for (const size_t entry : entries) forecasts.push_back(&candidates()[entry].forecast);
    return process_.posterior(forecasts);
  }

  std::vector<size_t> contenders(std::span<const size_t> entries) {
    const Posterior posterior = posterior_of(entries);
    std::vector<std::pair<double, size_t>> ranked;
    ranked.reserve(entries.size());
    for (size_t i = 0; i < entries.size(); ++i) {
      ranked.emplace_back((best_share_ - posterior.mean(i)) / posterior.deviation(i), entries[i]);
    }
    std::ranges::sort(ranked);
    std::vector<size_t> leaders;
    for (size_t i = 0; i < std::min(ranked.size(), kContenders); ++i) {
      leaders.push_back(ranked[i].second);
    }
    return leaders;
  }

  std::vector<Result> kept_results() const {
    std::vector<Result> kept(results_.rbegin(), results_.rend());
    if (kept.size() <= kMostObservations) return kept;
    std::vector<Result> fastest(kFastestKept);
    std::ranges::partial_sort_copy(kept, fastest, {}, &Result::cost_ms, &Result::cost_ms);
    std::ranges::stable_partition(kept, [&](const Result& result) {
      return std::ranges::count(fastest, result.entry, &Result::entry) != 0;
    });
    kept.resize(kMostObservations);
    return kept;
  }

  // The optimum's time is unknown, so it is taken to be the one that makes the results agree best
  // with their forecasts.
  void estimate_optimum(std::span<const Result> results, double best_ms) {
    double forecast = 0;
    double found = 0;
    double compile_ms = 0;
    double count = 0;
    for (const Result& result : results) {
      if (std::isinf(result.cost_ms)) continue;
      const double share = best_ms / result.cost_ms;
      forecast += share * candidates()[result.entry].forecast.share;
      found += share * share;
      compile_ms += result.compile_ms;
      ++count;
    }
    best_share_ = std::min(1.0, forecast / found);
    optimum_ms_ = best_share_ * best_ms;
    mean_compile_ms_ = compile_ms / count;
  }

  void update() {
    if (!std::exchange(is_stale_, false)) return;
    const std::vector<Result> results = kept_results();
    const Result& best = *std::ranges::min_element(results, {}, &Result::cost_ms);
    if (std::isfinite(best.cost_ms)) {
      estimate_optimum(results, best.cost_ms);
      if (explored_.insert(best.entry).second) candidates().add_neighbours(best.entry);
    }
    std::vector<Observation> observations;
    for (const Result& result : results) {
      const Forecast& forecast = candidates()[result.entry].forecast;
      observations.push_back(std::isinf(result.cost_ms)
                                 ? Observation{&forecast, constants_.failure_share * forecast.share,
                                               constants_.failure_noise}
                                 : Observation{&forecast, optimum_ms_ / result.cost_ms});
    }
    process_.fit(observations);
  }

  v1::Search search_;
  Objective objective_{search_};
  Cost cost_{objective_};
  SearchConstants constants_;
  GaussianProcess process_;
  // By the entry, its registers and its spills.
  std::map<std::tuple<size_t, uint32_t, uint64_t>, double> report_factors_;
  // Proposed, with no result yet.
  std::set<size_t> pending_;
  // Those whose neighbours are in the set.
  std::set<size_t> explored_;
  std::vector<Result> results_;
  bool is_stale_ = false;
  // All 0 until a config has worked.
  double best_share_ = 0;
  double optimum_ms_ = 0;
  double mean_compile_ms_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> make_guided(const v1::Search& search, CandidateSet candidates,
                                      const std::optional<SearchConstants>& constants) {
  return std::make_unique<Guided>(search, std::move(candidates), constants);
}

}  // namespace shortlist::model
