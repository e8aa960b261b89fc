// Replays searches on recorded groups that the model was not trained on.

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>

#include "kernels/base/error.h"
#include "model/training/fitting.h"
#include "model/training/replay.h"
#include "model/search/strategies.h"

namespace shortlist::model {
namespace {

using v1::Evaluation;
using Curve = std::vector<double>;

constexpr std::array<uint32_t, 5> kBenchmarks{1, 5, 10, 20, 50};
constexpr size_t kLeastTrials = 20;
constexpr size_t kProblemFolds = 4;
constexpr size_t kMostGroupsInFold = 40;
constexpr size_t kMostReplayed = 20'000;

// The best share so far at each of kBenchmarks, from the shares in the order of their picks.
Curve best_so_far(std::span<const float> shares) {
  Curve curve;
  for (const size_t count : kBenchmarks) {
    curve.push_back(std::ranges::max(shares.first(std::min(count, shares.size()))));
  }
  return curve;
}

Curve replay(Strategy& strategy, const Record& record) {
  const RecordedDevice device(record);
  std::vector<float> found;
  while (found.size() < std::min<size_t>(kBenchmarks.back(), record.points.size())) {
    found.push_back(static_cast<float>(share_of(device.step(strategy).value())));
  }
  return best_so_far(found);
}

// The exact expectation: each config is the best of a draw if it is drawn and no faster one is.
Curve random_curve(const Record& record) {
  Curve curve;
  for (const double draws : kBenchmarks) {
    double none_yet = 1;
    double& mean = curve.emplace_back();
    for (size_t i = 0; i < record.shares.size(); ++i) {
      const double drawn = std::min(1.0, draws / static_cast<double>(record.shares.size() - i));
      mean += none_yet * drawn * record.shares[i];
      none_yet *= 1 - drawn;
    }
  }
  return curve;
}

// `order` is the record's indexes, shuffled. Absent if no other device has this problem.
std::optional<Curve> other_devices_curve(const GroupNote& note, const Record& record,
                                         std::vector<size_t> order, const Notes& known) {
  std::map<kernels::Config, std::pair<double, int>> sums;
  for (const GroupNote* other : known) {
    if (other->family != note.family || other->problem != note.problem ||
        other->device.name() == note.device.name()) {
      continue;
    }
    const Record theirs(other->source->load());
    for (size_t i = 0; i < theirs.points.size(); ++i) {
      auto& [sum, count] = sums[theirs.task.config(theirs.points[i])];
      sum += theirs.shares[i];
      ++count;
    }
  }
  if (sums.empty()) return std::nullopt;
  std::vector<double> means;
  for (const kernels::Point& point : record.points) {
    const auto& [sum, count] = sums[record.task.config(point)];
    means.push_back(sum / std::max(count, 1));
  }
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return means[i]; });
  std::vector<float> shares;
  shares.reserve(order.size());
  for (const size_t i : order) shares.push_back(record.shares[i]);
  return best_so_far(shares);
}

void add_curve(google::protobuf::RepeatedPtrField<Evaluation::Curve>& curves,
               const std::string& method, const Curve& curve) {
  const auto found = std::ranges::find(curves, method, &Evaluation::Curve::method);
  Evaluation::Curve& mean = found != curves.end() ? *found : *curves.Add();
  mean.set_method(method);
  mean.set_groups(mean.groups() + 1);
  mean.mutable_shares()->Resize(kBenchmarks.size(), 0);
  for (int i = 0; i < mean.shares_size(); ++i) {
    mean.set_shares(i, mean.shares(i) + (curve[i] - mean.shares(i)) / mean.groups());
  }
}

std::vector<std::pair<std::string, Curve>> score_group(const GroupNote& note, const Model& model,
                                                       Survey::Sight sight, const Notes& known) {
  Record record(note.source->load());
  record.thin(kMostReplayed);
  // The record is sorted by speed, which must not break ties.
  std::vector<size_t> order(record.points.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64(note.fingerprint));
  std::vector<kernels::Point> points;
  points.reserve(order.size());
  for (const size_t i : order) points.push_back(record.points[i]);
  const Pool pool({model, Survey(record.task, sight), {}}, points);
  std::vector<std::pair<std::string, Curve>> curves{
      {"guided", replay(*make_guided({}, pool), record)},
      {"top-k", replay(*make_top_k(pool), record)},
      {"random", random_curve(record)}};
  if (const auto curve = other_devices_curve(note, record, order, known)) {
    curves.emplace_back("other devices", *curve);
  }
  return curves;
}

// The name of each group's fold.
std::vector<std::string> name_folds(const std::vector<GroupNote>& notes, Evaluation::HoldOut by) {
  std::map<std::string, std::set<kernels::Problem>> problems;
  for (const GroupNote& note : notes) problems[note.family].insert(note.problem);
  std::vector<std::string> names;
  for (const GroupNote& note : notes) {
    const std::set<kernels::Problem>& own = problems[note.family];
    if (by != Evaluation::PROBLEM) {
      names.push_back(by == Evaluation::DEVICE ? note.device.name() : note.kernel);
    } else if (own.size() > 1) {
      const size_t rank = std::distance(own.begin(), own.find(note.problem));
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
  const std::vector<GroupNote> notes = take_notes(groups, options);
  const std::vector<std::string> names = name_folds(notes, request.hold_out());
  std::map<std::string, Notes> folds;
  for (size_t i = 0; i < notes.size(); ++i) {
    if (names[i].empty() || notes[i].trials < kLeastTrials) continue;
    if (request.include_shipped() || !notes[i].source->shipped)
      folds[names[i]].push_back(&notes[i]);
  }
  if (folds.empty()) {
    throw kernels::BadInput("there is nothing to hold out: that takes a group of at least " +
                            std::to_string(kLeastTrials) +
                            " trials and, by problem, two problems of one kernel; `shortlist "
                            "collect` or `import` adds them");
  }
  const Survey::Sight sight =
      request.without_source_features() ? Survey::Sight::kSpec : Survey::Sight::kAll;
  Evaluation evaluation;
  evaluation.set_hold_out(request.hold_out());
  evaluation.mutable_benchmarks()->Assign(kBenchmarks.begin(), kBenchmarks.end());
  evaluation.add_notes(
      "A search is limited to a group's recorded configs, and the optimum is the "
      "best of those.");
  for (auto& [name, members] : folds) {
    std::ranges::sort(members, {}, &GroupNote::fingerprint);
    members.resize(std::min(members.size(), kMostGroupsInFold));
    Notes known;
    for (size_t i = 0; i < notes.size(); ++i) {
      if (names[i] != name) known.push_back(&notes[i]);
    }
    const Model model(std::make_shared<Model::State>(fit_for(members, known, sight, options)));
    Evaluation::Fold& fold = *evaluation.add_folds();
    fold.set_name(name);
    for (const GroupNote* note : members) {
      options.checkpoint();
      for (const auto& [method, curve] : score_group(*note, model, sight, known)) {
        add_curve(*fold.mutable_curves(), method, curve);
        add_curve(*evaluation.mutable_curves(), method, curve);
      }
    }
  }
  return evaluation;
}

}  // namespace shortlist::model
