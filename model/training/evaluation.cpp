// Replays searches on recorded groups that the model was not trained on.

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>

#include "kernels/base/error.h"
#include "model/features/parallel.h"
#include "model/search/strategies.h"
#include "model/training/fitting.h"
#include "model/training/replay.h"

namespace shortlist::model {
namespace {

using v1::Evaluation;
using Curve = std::vector<double>;

constexpr std::array<uint32_t, 5> kBenchmarks{1, 5, 10, 20, 50};
// Ten benchmarks would be half of a smaller group.
constexpr size_t kLeastTrials = 20;
// Each fold costs a training, and each group in it two searches.
constexpr size_t kProblemFolds = 4;
constexpr size_t kMostGroupsInFold = 40;

// The best share so far at each of kBenchmarks, from the shares in the order of their picks.
Curve best_so_far(std::span<const float> shares) {
  Curve curve;
  for (const size_t count : kBenchmarks) {
    curve.push_back(std::ranges::max(shares.first(std::min(count, shares.size()))));
  }
  return curve;
}

Curve random_curve(const LabelledGroup& labelled) {
  Curve curve;
  for (const size_t draws : kBenchmarks) curve.push_back(random_search_share(labelled, draws));
  return curve;
}

// Absent if no other device has this problem.
std::optional<Curve> other_devices_curve(const GroupInfo& info, const LabelledGroup& labelled,
                                         const Groups& known) {
  std::map<kernels::Config, std::pair<double, int>> sums;
  for (const GroupInfo* other : known) {
    if (other->family != info.family || other->problem != info.problem ||
        other->device.name() == info.device.name()) {
      continue;
    }
    const LabelledGroup theirs(other->source->load());
    for (size_t i = 0; i < theirs.points.size(); ++i) {
      auto& [sum, count] = sums[theirs.task.config(theirs.points[i])];
      sum += theirs.shares[i];
      ++count;
    }
  }
  if (sums.empty()) return std::nullopt;
  std::vector<double> means;
  for (const kernels::Point& point : labelled.points) {
    const auto& [sum, count] = sums[labelled.task.config(point)];
    means.push_back(sum / std::max(count, 1));
  }
  // The group is sorted by speed, which must not break ties.
  std::vector<size_t> order(means.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64(info.fingerprint));
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return means[i]; });
  std::vector<float> shares;
  shares.reserve(order.size());
  for (const size_t i : order) shares.push_back(labelled.shares[i]);
  return best_so_far(shares);
}

void add_curve(google::protobuf::RepeatedPtrField<Evaluation::Curve>& curves,
               const std::string& method, const Curve& curve) {
  const auto found = std::ranges::find(curves, method, &Evaluation::Curve::method);
  Evaluation::Curve& mean = found != curves.end() ? *found : *curves.Add();
  mean.set_method(method);
  mean.set_groups(mean.groups() + 1);
  while (mean.shares_size() < std::ssize(kBenchmarks)) mean.add_shares(0);
  for (int i = 0; i < mean.shares_size(); ++i) {
    mean.set_shares(i, mean.shares(i) + (curve[i] - mean.shares(i)) / mean.groups());
  }
}

std::vector<std::pair<std::string, Curve>> score_group(const GroupInfo& info, const Model& model,
                                                       FeatureExtractor::Inputs inputs,
                                                       const Groups& known) {
  const Replay replay(info.source->load(), inputs);
  const CandidateSet candidates = replay.candidates(model);
  const v1::Budget budget = budget_of(kBenchmarks.back());
  std::vector<std::pair<std::string, Curve>> curves{
      {"guided", best_so_far(replay.run(*make_guided({}, candidates), budget).shares)},
      {"top-k", best_so_far(replay.run(*make_top_k(candidates), budget).shares)},
      {"random", random_curve(replay.group())}};
  if (const auto curve = other_devices_curve(info, replay.group(), known)) {
    curves.emplace_back("other devices", *curve);
  }
  return curves;
}

// The name of each group's fold.
std::vector<std::string> name_folds(const std::vector<GroupInfo>& infos, Evaluation::HoldOut by) {
  std::map<std::string, std::set<kernels::Problem>> problems;
  for (const GroupInfo& info : infos) problems[info.family].insert(info.problem);
  std::vector<std::string> names;
  for (const GroupInfo& info : infos) {
    const std::set<kernels::Problem>& own = problems[info.family];
    if (info.source->is_corpus) {
      // The model never knows these kernels. Their names start with their field, which holds their
      // near relatives.
      names.push_back(by == Evaluation::KERNEL   ? info.kernel.substr(0, info.kernel.find('_'))
                      : by == Evaluation::DEVICE ? info.device.name()
                                                 : "");
    } else if (by != Evaluation::PROBLEM) {
      names.push_back(by == Evaluation::DEVICE ? info.device.name() : info.kernel);
    } else if (own.size() > 1) {
      const size_t rank = std::distance(own.begin(), own.find(info.problem));
      names.push_back("problems, part " + std::to_string(1 + rank % kProblemFolds));
    } else {
      names.emplace_back();
    }
  }
  return names;
}

}  // namespace

Evaluation evaluate(const v1::EvaluateRequest& request, const std::vector<GroupSource>& groups,
                    const TrainingOptions& options) {
  const CoreLimit cores(options.threads);
  const std::vector<GroupInfo> infos = inspect_groups(groups, options);
  const std::vector<std::string> names = name_folds(infos, request.hold_out());
  std::map<std::string, Groups> folds;
  for (size_t i = 0; i < infos.size(); ++i) {
    if (names[i].empty() || infos[i].trials < kLeastTrials) continue;
    if (request.include_shipped() || !infos[i].source->shipped)
      folds[names[i]].push_back(&infos[i]);
  }
  if (folds.empty()) {
    throw kernels::BadInput("there is nothing to hold out: that takes a group of at least " +
                            std::to_string(kLeastTrials) +
                            " trials and, by problem, two problems of one kernel; `shortlist "
                            "collect` or `import` adds them");
  }
  const FeatureExtractor::Inputs inputs = request.without_source_features()
                                              ? FeatureExtractor::Inputs::kSpec
                                              : FeatureExtractor::Inputs::kAll;
  Evaluation evaluation;
  evaluation.set_hold_out(request.hold_out());
  evaluation.mutable_benchmarks()->Assign(kBenchmarks.begin(), kBenchmarks.end());
  evaluation.add_notes(
      "A search is limited to a group's recorded configs, and the optimum is the "
      "best of those.");
  for (auto& [name, members] : folds) {
    std::ranges::sort(members, {}, &GroupInfo::fingerprint);
    members.resize(std::min(members.size(), kMostGroupsInFold));
    Groups known;
    for (size_t i = 0; i < infos.size(); ++i) {
      if (names[i] != name) known.push_back(&infos[i]);
    }
    const Model model(std::make_shared<Model::State>(fit_for(members, known, inputs, options)));
    Evaluation::Fold& fold = *evaluation.add_folds();
    fold.set_name(name);
    for (const GroupInfo* info : members) {
      options.checkpoint();
      for (const auto& [method, curve] : score_group(*info, model, inputs, known)) {
        add_curve(*fold.mutable_curves(), method, curve);
        add_curve(*evaluation.mutable_curves(), method, curve);
      }
    }
  }
  return evaluation;
}

}  // namespace shortlist::model
