// The strategies that take no notice of timings, and the choice among all strategies.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "model/search/budget.h"
#include "model/search/strategies.h"

namespace shortlist::model {
namespace {

using kernels::Config;

class TopK : public ModelStrategy {
 public:
  using ModelStrategy::ModelStrategy;

  std::vector<Config> propose(size_t count) override {
    candidates().refill(count);
    std::vector<Config> proposed;
    for (const size_t entry : candidates().ranking()) {
      if (proposed.size() == count) break;
      proposed.push_back(hand_out(entry));
    }
    return proposed;
  }

  void tell(const v1::Trial& trial) override {
    candidates().exclude(candidates().task().point(kernels::from_proto(trial.config())));
  }
};

// The space in its own order, or shuffled.
class Sweep : public Strategy {
 public:
  Sweep(const kernels::Task& task, uint64_t seed, bool shuffled)
      : space_(task, {.seed = seed}), order_(space_.size()) {
    std::iota(order_.rbegin(), order_.rend(), 0);
    if (shuffled) std::ranges::shuffle(order_, std::mt19937_64(seed));
  }

  std::vector<Config> propose(size_t count) override {
    std::vector<Config> proposed;
    for (; proposed.size() < count && !order_.empty(); order_.pop_back()) {
      Config config = space_.config(order_.back());
      if (!told_.contains(config)) proposed.push_back(std::move(config));
    }
    return proposed;
  }

  void reserve(const Config& config) override { told_.insert(config); }
  void tell(const v1::Trial& trial) override { told_.insert(kernels::from_proto(trial.config())); }
  std::optional<double> score(const Config& /*config*/) const override { return std::nullopt; }

 private:
  kernels::Space space_;
  std::vector<uint32_t> order_;
  std::set<Config> told_;
};

// Then nothing is gained by trusting that a macro which the source never names has no effect,
// although the driver's own headers may read it.
bool affords_every_config(const v1::Search& search, const kernels::Task& task) {
  double combinations = 1;
  for (const auto& axis : task.axes()) combinations *= static_cast<double>(axis.values.size());
  return combinations <= full_budget(search).top_k() && !search.budget().has_seconds();
}

}  // namespace

std::unique_ptr<Strategy> make_top_k(CandidateSet candidates) {
  return std::make_unique<TopK>(std::move(candidates));
}

void check_strategy(const std::string& name) {
  const std::vector<std::string> names{"guided", "top-k", "exhaustive", "random", "grouped"};
  if (name.empty() || std::ranges::count(names, name) != 0) return;
  throw kernels::BadInput(fmt::format("there is no strategy '{:.80}'; {}", name,
                                      kernels::suggest_spelling(name, names)));
}

std::unique_ptr<Strategy> make_strategy(const v1::Search& search, const Model& model,
                                        const kernels::Task& task,
                                        std::span<const v1::Timings> related, bool caller_times) {
  const std::string& name = search.strategy();
  check_strategy(name);
  if (name == "exhaustive" || name == "random") {
    return std::make_unique<Sweep>(task, search.seed(), name == "random");
  }
  FeatureExtractor extractor(task);
  if (caller_times || affords_every_config(search, task))
    extractor.distinguish_unnamed_parameters();
  CandidateSet candidates({{model, std::move(extractor)}, related}, search.seed());
  if (name == "top-k") return make_top_k(std::move(candidates));
  if (name == "grouped") return make_grouped(search, std::move(candidates));
  return make_guided(search, std::move(candidates));
}

}  // namespace shortlist::model
