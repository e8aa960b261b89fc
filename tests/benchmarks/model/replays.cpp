#include "tests/benchmarks/model/replays.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "model/search/budget.h"
#include "model/search/strategies.h"
#include "model/training/fitting.h"
#include "model/training/replay.h"

namespace shortlist::benchmark {
namespace {

using model::budget_of;
using model::FeatureExtractor;
using model::GroupInfo;
using model::Groups;
using model::Model;
using model::Replay;

constexpr size_t kLeastTrials = 60;

class Means {
 public:
  void add(const std::string& name, double value) {
    sums_[name].first += value;
    ++sums_[name].second;
  }
  void print(const std::string& title) const {
    fmt::print("{}\n", title);
    for (const auto& [name, sum] : sums_) {
      fmt::print("  {:40} {:.3f}  ({})\n", name, sum.first / sum.second, sum.second);
    }
  }

 private:
  std::map<std::string, std::pair<double, int>> sums_;
};

template <typename Predicate>
Groups those(const std::vector<GroupInfo>& infos, const Predicate& wanted) {
  Groups found;
  for (const GroupInfo& info : infos) {
    if (wanted(info)) found.push_back(&info);
  }
  return found;
}

Model fitted(const Groups& wanted, const Groups& known) {
  return Model(
      std::make_shared<Model::State>(fit_for(wanted, known, FeatureExtractor::Inputs::kAll, {})));
}

void add_searches(const Replay& replay, const Model& model, Means& means) {
  const model::CandidateSet candidates = replay.candidates(model);
  const Replay::Outcome guided = replay.run(*make_guided({}, candidates), budget_of(10));
  const v1::Estimate estimate = guided.estimate.value();
  means.add("guided, 10", guided.best());
  means.add("estimate: expected share", estimate.expected_share());
  means.add("estimate: mean error", std::abs(estimate.expected_share() - guided.best()));
  means.add("estimate: low share was reached", guided.best() >= estimate.low_share() - 1e-6);
  means.add("top-k, 10", replay.run(*make_top_k(candidates), budget_of(10)).best());
  means.add("grouped, 10", replay.run(*make_grouped({}, candidates), budget_of(10)).best());
  v1::Search search;
  search.mutable_budget()->set_automatic(true);
  const Replay::Outcome automatic =
      replay.run(*make_guided({}, candidates), model::full_budget(search));
  means.add("auto: share", automatic.best());
  means.add("auto: benchmarks", automatic.trials.size());
}

}  // namespace

void rounds(const std::vector<model::GroupSource>& groups) {
  const std::vector<GroupInfo> infos = inspect_groups(groups, {});
  Groups gemm = those(infos, [](const GroupInfo& info) {
    return info.kernel == "gemm" && info.device.name().ends_with("H200") &&
           info.trials >= kLeastTrials;
  });
  std::ranges::shuffle(gemm, std::mt19937_64(1));
  Model model = fitted(gemm, those(infos, [](const auto& info) { return info.kernel != "gemm"; }));
  std::vector<model::GroupSource> store;
  constexpr size_t kRounds = 10;
  constexpr size_t kTuningsInRound = 7;
  std::vector<Replay> tested;
  for (size_t i = kRounds * kTuningsInRound; i < gemm.size(); ++i)
    tested.emplace_back(gemm[i]->source->load());
  for (size_t round = 0;; ++round) {
    Means means;
    for (Replay& replay : tested) {
      const model::CandidateSet candidates = replay.candidates(model);
      means.add("first pick", replay.run(*make_top_k(candidates), budget_of(1)).best());
      means.add("guided, 10", replay.run(*make_guided({}, candidates), budget_of(10)).best());
    }
    means.print(fmt::format("after {} rounds", round));
    if (round == kRounds) break;
    for (size_t i = 0; i < kTuningsInRound; ++i) {
      const Replay replay(gemm.at(round * kTuningsInRound + i)->source->load());
      v1::Timings trials;
      *trials.mutable_group() = replay.group().task.group();
      const Replay::Outcome outcome =
          replay.run(*make_guided({}, replay.candidates(model)), budget_of(10));
      trials.mutable_trials()->Assign(outcome.trials.begin(), outcome.trials.end());
      store.push_back({[trials] { return trials; }});
    }
    if (const model::Retrained next = retrain(model, store, {}); next.promote) model = next.model;
  }
}

void searches(const std::vector<model::GroupSource>& groups) {
  const std::vector<GroupInfo> infos = inspect_groups(groups, {});
  const auto is_scored = [](const GroupInfo& info) {
    return info.trials >= kLeastTrials && info.device.type() == "gpu" && !info.source->is_corpus;
  };
  std::map<std::string, Groups> kernels;
  for (const GroupInfo* info : those(infos, is_scored)) {
    kernels[info->kernel].push_back(info);
  }

  Means new_kernel;
  for (auto& entry : kernels) {
    const Model model =
        fitted(entry.second,
               those(infos, [&](const GroupInfo& info) { return info.kernel != entry.first; }));
    std::ranges::sort(entry.second, {}, &GroupInfo::fingerprint);
    entry.second.resize(std::min<size_t>(entry.second.size(), 25));
    for (const GroupInfo* info : entry.second) {
      const Replay replay(info->source->load());
      add_searches(replay, model, new_kernel);
    }
  }
  new_kernel.print("a new kernel");

  const auto is_held_out = [](const GroupInfo& info) {
    return std::hash<std::string>()(kernels::to_string(info.problem)) % 4 == 0;
  };
  const Groups held_out =
      those(infos, [&](const auto& n) { return is_held_out(n) && is_scored(n); });
  const Model model = fitted(held_out, those(infos, std::not_fn(is_held_out)));
  Means new_problem;
  for (const GroupInfo* info : held_out) {
    const Replay replay(info->source->load());
    add_searches(replay, model, new_problem);
  }
  new_problem.print("a new problem");
}

}  // namespace shortlist::benchmark
