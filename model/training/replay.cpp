#include "model/training/replay.h"

#include <algorithm>
#include <random>

#include "kernels/base/records.h"
#include "model/search/replay_runner.h"

namespace shortlist::model {
namespace {

// Each is forecast in full, which takes a second or so for this many.
constexpr size_t kMostReplayed = 20'000;

}  // namespace

Replay::Replay(const v1::Timings& timings, FeatureExtractor::Inputs inputs)
    : group_(timings), extractor_(group_.task, inputs) {
  group_.thin(kMostReplayed);
  points_ = group_.points;
  std::ranges::shuffle(points_, std::mt19937_64(fingerprint(timings)));
  for (const v1::Trial& trial : timings.trials()) {
    if (is_informative(trial)) recorded_[kernels::from_proto(trial.config())] = trial;
  }
}

CandidateSet Replay::candidates(const Model& model) const {
  return {{{model, extractor_}, {}}, points_};
}

double Replay::Outcome::best(size_t count) const {
  return shares.empty() ? 0
                        : std::ranges::max(std::span(shares).first(std::min(count, shares.size())));
}

Replay::Outcome Replay::run(Strategy& strategy, const v1::Budget& budget, size_t compile_workers,
                            double extra_until_seconds) const {
  ReplayRunner runner(recorded_, compile_workers);
  SearchLoop(strategy, runner, {.budget = budget, .extra_until_seconds = extra_until_seconds})
      .run();
  Outcome outcome{runner.trials(), {}, strategy.estimate(), runner.seconds()};
  const double best_ms = recorded_.at(group_.task.config(group_.points.front())).time_ms();
  for (const v1::Trial& trial : outcome.trials) {
    outcome.shares.push_back(kernels::is_ok(trial) ? best_ms / trial.time_ms() : 0);
  }
  return outcome;
}

// Each config is the best of a draw if it is drawn and no faster one is.
double random_search_share(const LabelledGroup& group, size_t draws) {
  double none_yet = 1;
  double mean = 0;
  for (size_t i = 0; i < group.shares.size(); ++i) {
    const double drawn = std::min(1.0, static_cast<double>(draws) / (group.shares.size() - i));
    mean += none_yet * drawn * group.shares[i];
    none_yet *= 1 - drawn;
  }
  return mean;
}

}  // namespace shortlist::model
