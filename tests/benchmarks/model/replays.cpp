#include "tests/benchmarks/model/replays.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "model/training/fitting.h"
#include "model/training/replay.h"
#include "model/search/strategies.h"
#include "model/search/budget.h"

namespace shortlist::benchmark {
namespace {

using kernels::Point;
using model::GroupNote;
using model::Model;
using model::Notes;
using model::Record;
using model::Survey;

constexpr size_t kLeastTrials = 60;

// Searches on a recorded group.
struct Replay {
  explicit Replay(const GroupNote& note)
      : record(note.source->load()), survey(record.task), points(record.points), device(record) {
    std::ranges::shuffle(points, std::mt19937_64(note.fingerprint));
  }

  model::Pool pool(const Model& model) const { return {{model, survey, {}}, points}; }

  // Goes on until `trials` has this many or, if `automatic`, the strategy is satisfied.
  double run(model::Strategy& strategy, int budget, v1::Timings& trials, bool automatic = false) {
    while (trials.trials_size() < budget && !(automatic && strategy.is_satisfied())) {
      const std::optional<v1::Trial> trial = device.step(strategy);
      if (!trial) break;
      *trials.add_trials() = *trial;
    }
    double best = 0;
    for (const v1::Trial& trial : trials.trials()) best = std::max(best, model::share_of(trial));
    return best;
  }
  double run(model::Strategy& strategy, int budget) {
    v1::Timings trials;
    return run(strategy, budget, trials);
  }

  Record record;
  Survey survey;
  std::vector<Point> points;
  model::RecordedDevice device;
};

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
Notes those(const std::vector<GroupNote>& notes, const Predicate& wanted) {
  Notes found;
  for (const GroupNote& note : notes) {
    if (wanted(note)) found.push_back(&note);
  }
  return found;
}

Model fitted(const Notes& wanted, const Notes& known) {
  return Model(std::make_shared<Model::State>(fit_for(wanted, known, Survey::Sight::kAll, {})));
}

double group_size(const kernels::Task& task, const Point& point) {
  const auto [x, y, z] = task.shape(point).local;
  return x * y * z;
}

// For each pattern and kernel, the work-group sizes of configs within 5% of a GPU group's best.
using GoodSizes = std::map<kernels::Pattern, std::multimap<double, std::string>>;

kernels::Pattern pattern_of(const Record& record) {
  return kernels::SourceAnalyser(record.task).features(record.points[0]).pattern;
}

void add_narrowing(Replay& replay, const Model& model, GoodSizes& good, Means& means) {
  std::vector<double> sizes;
  for (const auto& [size, kernel] : good[pattern_of(replay.record)]) {
    if (kernel != replay.record.task.spec().name()) sizes.push_back(size);
  }
  if (sizes.empty()) return;
  means.add("with a peer of its pattern: whole, 10",
            replay.run(*make_guided({}, replay.pool(model)), 10));
  std::erase_if(replay.points, [&](const Point& point) {
    const double size = group_size(replay.record.task, point);
    return size < sizes[sizes.size() / 10] || size > sizes[sizes.size() * 9 / 10];
  });
  means.add("with a peer of its pattern: narrowed, 10",
            replay.run(*make_guided({}, replay.pool(model)), 10));
}

void add_searches(Replay& replay, const Model& model, Means& means) {
  const model::Pool pool = replay.pool(model);
  const auto guided = make_guided({}, pool);
  v1::Timings trials;
  const double share = replay.run(*guided, 10, trials);
  const v1::Estimate estimate = guided->estimate().value();
  means.add("guided, 10", share);
  means.add("estimate: expected share", estimate.expected_share());
  means.add("estimate: mean error", std::abs(estimate.expected_share() - share));
  means.add("estimate: low share was reached", share >= estimate.low_share() - 1e-6);
  means.add("top-k, 10", replay.run(*make_top_k(pool), 10));
  means.add("grouped, 10", replay.run(*make_grouped({}, pool), 10));
  trials.Clear();
  means.add("auto: share",
            replay.run(*make_guided({}, pool), server::kAutomaticTopK, trials, true));
  means.add("auto: benchmarks", trials.trials_size());
}

}  // namespace

void rounds(const std::vector<model::GroupSource>& groups) {
  const std::vector<GroupNote> notes = take_notes(groups, {});
  Notes gemm = those(notes, [](const GroupNote& note) {
    return note.kernel == "gemm" && note.device.name().ends_with("H200") &&
           note.trials >= kLeastTrials;
  });
  std::ranges::shuffle(gemm, std::mt19937_64(1));
  Model model = fitted({}, those(notes, [](const auto& note) { return note.kernel != "gemm"; }));
  std::vector<model::GroupSource> store;
  constexpr size_t kRounds = 10;
  constexpr size_t kTuningsInRound = 7;
  std::vector<Replay> tested;
  for (size_t i = kRounds * kTuningsInRound; i < gemm.size(); ++i) tested.emplace_back(*gemm[i]);
  for (size_t round = 0;; ++round) {
    Means means;
    for (Replay& replay : tested) {
      const model::Pool pool = replay.pool(model);
      means.add("first pick", replay.run(*make_top_k(pool), 1));
      means.add("guided, 10", replay.run(*make_guided({}, pool), 10));
    }
    means.print(fmt::format("after {} rounds", round));
    if (round == kRounds) break;
    for (size_t i = 0; i < kTuningsInRound; ++i) {
      Replay replay(*gemm.at(round * kTuningsInRound + i));
      v1::Timings trials;
      *trials.mutable_group() = replay.record.task.group();
      replay.run(*make_guided({}, replay.pool(model)), 10, trials);
      store.push_back({[trials] { return trials; }});
    }
    if (const model::Retrained next = retrain(model, store, {}); next.promote) model = next.model;
  }
}

void searches(const std::vector<model::GroupSource>& groups) {
  const std::vector<GroupNote> notes = take_notes(groups, {});
  const auto is_scored = [](const GroupNote& note) {
    return note.trials >= kLeastTrials && note.device.type() == "gpu";
  };
  GoodSizes good;
  std::map<std::string, Notes> kernels;
  for (const GroupNote* note : those(notes, is_scored)) {
    kernels[note->kernel].push_back(note);
    const Record record(note->source->load());
    auto& sizes = good[pattern_of(record)];
    for (size_t i = 0; i < std::min<size_t>(record.points.size(), 10); ++i) {
      if (record.shares[i] > 0.95)
        sizes.emplace(group_size(record.task, record.points[i]), note->kernel);
    }
  }
  good.erase(kernels::Pattern::kUnknown);

  Means new_kernel;
  for (auto& entry : kernels) {
    const Model model =
        fitted({}, those(notes, [&](const GroupNote& note) { return note.kernel != entry.first; }));
    std::ranges::sort(entry.second, {}, &GroupNote::fingerprint);
    entry.second.resize(std::min<size_t>(entry.second.size(), 25));
    for (const GroupNote* note : entry.second) {
      Replay replay(*note);
      add_searches(replay, model, new_kernel);
      add_narrowing(replay, model, good, new_kernel);
    }
  }
  new_kernel.print("a new kernel");

  const auto is_held_out = [](const GroupNote& note) {
    return std::hash<std::string>()(kernels::to_string(note.problem)) % 4 == 0;
  };
  const Notes held_out =
      those(notes, [&](const auto& n) { return is_held_out(n) && is_scored(n); });
  const Model model = fitted(held_out, those(notes, std::not_fn(is_held_out)));
  Means new_problem;
  for (const GroupNote* note : held_out) {
    Replay replay(*note);
    add_searches(replay, model, new_problem);
  }
  new_problem.print("a new problem");
}

}  // namespace shortlist::benchmark
