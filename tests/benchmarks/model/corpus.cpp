#include "tests/benchmarks/model/corpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <random>
#include <thread>

#include "model/features/parallel.h"
#include "model/search/strategies.h"
#include "model/training/fitting.h"
#include "model/training/replay.h"

namespace shortlist::benchmark {
namespace {

using model::budget_of;
using model::GroupInfo;
using model::Groups;
using model::Replay;
using model::SearchConstants;
using Inputs = model::FeatureExtractor::Inputs;

constexpr std::array<std::string_view, 4> kFolds{
    "attention convolutions dense quantised", "imaging signals stencils", "graphs hashing sparse",
    "histograms particles sorts"};
constexpr std::array<size_t, 5> kBenchmarks{1, 5, 10, 20, 50};
// Fifty benchmarks would be most of a smaller group.
constexpr size_t kLeastTrials = 100;
// Those of a GPU node with 16 cores.
constexpr size_t kCompileWorkers = 15;

// A group, with the forecasts of a model that has seen nothing of its fold.
struct Case {
  std::string kernel;
  Replay replay;
  model::CandidateSet candidates;

  Replay::Outcome search(size_t picks, const std::optional<SearchConstants>& constants = {},
                         size_t workers = 0, double extra_until_seconds = 0) const {
    return replay.run(*make_guided({}, candidates, constants), budget_of(picks), workers,
                      extra_until_seconds);
  }
};

struct Training {
  Inputs inputs = Inputs::kAll;
  model::FeatureList columns = model::counted_features();
  size_t most_kernels = SIZE_MAX;
};

std::vector<Case> hold_out(const std::vector<GroupInfo>& infos, const Training& training = {}) {
  std::vector<Case> cases;
  for (const std::string_view fold : kFolds) {
    Groups held_out;
    Groups known;
    std::vector<std::string> kernels;
    for (const GroupInfo& info : infos) {
      if (!info.source->is_corpus || info.device.type() != "gpu") continue;
      const bool is_held_out =
          fold.find(info.kernel.substr(0, info.kernel.find('_'))) != std::string_view::npos;
      (is_held_out ? held_out : known).push_back(&info);
      if (!is_held_out && std::ranges::count(kernels, info.kernel) == 0)
        kernels.push_back(info.kernel);
    }
    std::ranges::shuffle(kernels, std::mt19937_64(1));
    kernels.resize(std::min(kernels.size(), training.most_kernels));
    std::erase_if(known, [&](const GroupInfo* info) {
      return std::ranges::count(kernels, info->kernel) == 0;
    });
    const model::Model model(std::make_shared<model::Model::State>(
        fit_for(held_out, known, training.inputs, {}, training.columns)));
    for (const GroupInfo* info : held_out) {
      if (info->trials < kLeastTrials) continue;
      const Replay replay(info->source->load(), training.inputs);
      cases.push_back({info->kernel, replay, replay.candidates(model)});
    }
  }
  return cases;
}

// On every core.
template <typename Function>
auto each(const std::vector<Case>& cases, const Function& function) {
  std::vector<decltype(function(cases[0]))> results(cases.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads(model::core_count());
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t i = next++; i < cases.size(); i = next++) results[i] = function(cases[i]);
    });
  }
  threads.clear();
  return results;
}

template <typename Item, typename Function>
double mean(const std::vector<Item>& items, const Function& function) {
  double sum = 0;
  for (const Item& item : items) sum += std::invoke(function, item);
  return sum / static_cast<double>(items.size());
}

void print_row(std::string_view name, const std::function<double(size_t)>& share) {
  fmt::print("{:44}", name);
  for (const size_t count : kBenchmarks) fmt::print(" @{} {:.3f}", count, share(count));
  fmt::print("\n");
  std::fflush(stdout);
}

std::vector<Replay::Outcome> print_guided(std::string_view name, const std::vector<Case>& cases) {
  auto outcomes = each(cases, [](const Case& one) { return one.search(kBenchmarks.back()); });
  print_row(name, [&](size_t count) {
    return mean(outcomes, [&](const auto& one) { return one.best(count); });
  });
  return outcomes;
}

// After 10, 20 and 50 benchmarks.
std::vector<Replay::Outcome> estimated(const std::vector<Case>& cases,
                                       const std::optional<SearchConstants>& constants = {}) {
  std::vector<Replay::Outcome> all;
  for (const size_t count : {10, 20, 50}) {
    std::ranges::move(each(cases, [&](const Case& one) { return one.search(count, constants); }),
                      std::back_inserter(all));
  }
  return all;
}

// Moves each constant up and down by a factor for as long as that gains more than noise would.
SearchConstants descend(const std::vector<Case>& cases) {
  constexpr double kLeastGain = 2e-4;
  // The rates are left out. A sample of a space has few neighbours in it, so it seems smoother than
  // the space is, and rates that suit it make a search of the whole space give up early.
  constexpr std::array kFitted{&SearchConstants::widest_margin, &SearchConstants::error,
                               &SearchConstants::blame,         &SearchConstants::noise,
                               &SearchConstants::disagreement,  &SearchConstants::slope,
                               &SearchConstants::offset,        &SearchConstants::least_spread,
                               &SearchConstants::variance_width};
  // The area under the curve is steadier than any point of it.
  const auto score = [&](const SearchConstants& constants) {
    return mean(each(cases, [&](const Case& one) { return one.search(25, constants); }),
                [](const Replay::Outcome& outcome) {
                  double sum = 0;
                  for (size_t count = 6; count <= 25; ++count) sum += outcome.best(count);
                  return sum / 20;
                });
  };
  SearchConstants best = model::kCountedConstants;
  double most = score(best);
  for (const double step : {2.0, 1.4}) {
    for (const auto constant : kFitted) {
      for (const double factor : {step, 1 / step}) {
        const double before = most;
        for (SearchConstants tried = best; (tried.*constant *= factor) > 0; best = tried) {
          const double value = score(tried);
          if (!(value > most + kLeastGain)) break;
          most = value;
        }
        if (most > before) break;
      }
      fmt::print(stderr, "{:.4f} at {:.3g}\n", most, best.*constant);
    }
  }
  return best;
}

// The stretch and the doubt for which the true share is at least the estimate that often, by the
// least pinball loss.
std::pair<double, double> calibrate(const std::vector<Replay::Outcome>& outcomes,
                                    double (v1::Estimate::*raw)() const, double coverage) {
  std::map<double, std::pair<double, double>> by_loss;
  for (int tenths = 1; tenths <= 40; ++tenths) {
    for (int thousandths = 0; thousandths <= 80; ++thousandths) {
      const std::pair tried(tenths / 10.0, thousandths / 1000.0);
      by_loss.emplace(mean(outcomes,
                           [&](const Replay::Outcome& one) {
                             const double error =
                                 one.best() - std::pow((one.estimate.value().*raw)(), tried.first) *
                                                  (1 - tried.second);
                             return error > 0 ? (1 - coverage) * error : -coverage * error;
                           }),
                      tried);
    }
  }
  return by_loss.begin()->second;
}

}  // namespace

void score_corpus(const std::vector<model::GroupSource>& groups) {
  const std::vector<GroupInfo> infos = inspect_groups(groups, {});
  const std::vector<Case> cases = hold_out(infos);
  const auto random = [](const Case& one, size_t count) {
    return random_search_share(one.replay.group(), count);
  };
  fmt::print("{} groups of {:.0f} configs on average\n", cases.size(),
             mean(cases, [](const Case& one) { return one.replay.group().points.size(); }));
  print_row("random search", [&](size_t count) {
    return mean(cases, [&](const Case& one) { return random(one, count); });
  });
  const auto fixed = each(cases, [](const Case& one) {
    return one.replay.run(*make_top_k(one.candidates), budget_of(kBenchmarks.back()));
  });
  print_row("top-k", [&](size_t count) {
    return mean(fixed, [&](const auto& one) { return one.best(count); });
  });
  const std::vector<Replay::Outcome> guided = print_guided("guided, one at a time", cases);
  print_row("guided, building 15 ahead", [&](size_t count) {
    return mean(
        each(cases, [&](const Case& one) { return one.search(count, {}, kCompileWorkers).best(); }),
        std::identity());
  });

  std::map<std::string, double> leads;
  for (size_t i = 0; i < cases.size(); ++i)
    leads[cases[i].kernel] += guided[i].best(10) - random(cases[i], 10);
  fmt::print("below random search at 10, of {} kernels:", leads.size());
  for (const auto& [kernel, lead] : leads) {
    if (lead < 0) fmt::print(" {}", kernel);
  }
  const std::vector<Replay::Outcome> judged = estimated(cases);
  fmt::print(
      "\nthe estimate is off by {:.3f}, and low_share is reached in {:.1f}%\n",
      mean(judged,
           [](const auto& one) { return std::abs(one.estimate->expected_share() - one.best()); }),
      100 * mean(judged, [](const auto& one) { return one.best() >= one.estimate->low_share(); }));
  const auto unlimited = each(cases, [](const Case& one) {
    return one.search(model::kDefaultTopK, {}, kCompileWorkers, model::kNewKernelSeconds);
  });
  const auto best = [](const Replay::Outcome& one) { return one.best(); };
  fmt::print("with no budget: {:.3f}, the worst {:.3f}, after {:.0f} benchmarks and {:.1f} s\n",
             mean(unlimited, best), best(std::ranges::min(unlimited, {}, best)),
             mean(unlimited, [](const auto& one) { return one.trials.size(); }),
             mean(unlimited, &Replay::Outcome::seconds));
}

void ablate_features(const std::vector<model::GroupSource>& groups,
                     std::optional<size_t> only_row) {
  std::vector<std::pair<std::string, Training>> rows{{"no source", {.inputs = Inputs::kSpec}}};
  for (const size_t kernels : {0, 6, 12, 24}) {
    rows.emplace_back(fmt::format("trained on {} kernels", kernels),
                      Training{.most_kernels = kernels});
  }
  // Each row has the topics of those before it too.
  const model::FeatureList& all = model::counted_features();
  for (auto next = all.begin(); next != all.end();) {
    const std::string_view topic = (*next)->topic;
    next = std::find_if(next, all.end(), [&](const auto* one) { return one->topic != topic; });
    rows.emplace_back(fmt::format("all kernels, with {}", topic),
                      Training{.columns = {all.begin(), next}});
  }
  const std::vector<GroupInfo> infos = inspect_groups(groups, {});
  for (size_t row = 0; row < rows.size(); ++row) {
    if (only_row.value_or(row) == row)
      print_guided(rows[row].first, hold_out(infos, rows[row].second));
  }
}

void fit_search_constants(const std::vector<model::GroupSource>& groups) {
  const std::vector<GroupInfo> infos = inspect_groups(groups, {});
  const SearchConstants c = descend(hold_out(infos));
  fmt::print(
      ".error = {:.3g}, .offset = {:.3g}, .noise = {:.3g}, .slope = {:.3g}, .disagreement = "
      "{:.3g}, .blame = {:.3g}, .least_spread = {:.3g}, .variance_width = {:.3g}, .widest_margin = "
      "{:.3g}\n",
      c.error, c.offset, c.noise, c.slope, c.disagreement, c.blame, c.least_spread,
      c.variance_width, c.widest_margin);
}

void calibrate_estimate(const std::vector<model::GroupSource>& groups) {
  const std::vector<GroupInfo> infos = inspect_groups(groups, {});
  SearchConstants raw = model::kCountedConstants;
  raw.expected_stretch = raw.low_stretch = 1;
  raw.expected_doubt = raw.low_doubt = 0;
  const std::vector<Replay::Outcome> outcomes = estimated(hold_out(infos), raw);
  // A little above a half and above nine in ten, since a whole space has more to miss than a
  // recorded sample of it.
  const auto expected = calibrate(outcomes, &v1::Estimate::expected_share, 0.6);
  const auto low = calibrate(outcomes, &v1::Estimate::low_share, 0.93);
  fmt::print(".expected_stretch = {}, .expected_doubt = {}, .low_stretch = {}, .low_doubt = {}\n",
             expected.first, expected.second, low.first, low.second);
}

}  // namespace shortlist::benchmark
