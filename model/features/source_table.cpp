#include "model/features/source_table.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>

namespace shortlist::model {
namespace {

using kernels::SourceFeatures;
using kernels::Value;

constexpr size_t kMostAnalysed = 32;
constexpr size_t kMostWords = 8;
constexpr double kRidge = 0.01;
// Counts can be 0, which has no logarithm.
constexpr double kShift = 0.25;

// Those that the model uses.
constexpr std::array kFitted{&SourceFeatures::float_operations,
                             &SourceFeatures::double_operations,
                             &SourceFeatures::integer_operations,
                             &SourceFeatures::special_operations,
                             &SourceFeatures::global_traffic_bytes,
                             &SourceFeatures::local_traffic_bytes,
                             &SourceFeatures::barriers,
                             &SourceFeatures::atomics,
                             &SourceFeatures::unrolled_operations,
                             &SourceFeatures::vector_width,
                             &SourceFeatures::local_array_bytes,
                             &SourceFeatures::private_array_bytes,
                             &SourceFeatures::coalesced_share};

}  // namespace

SourceTable::SourceTable(const kernels::Task& task, std::span<const kernels::Point> sample) {
  const kernels::SourceAnalyser analyser(task);
  std::map<kernels::Pattern, int> votes;
  for (const kernels::Point& point : sample) {
    if (analysed_.size() == kMostAnalysed) break;
    if (analysed_.contains(point)) continue;
    const SourceFeatures& found = analysed_[point] = analyser.features(point);
    if (found.pattern != kernels::Pattern::kUnknown) ++votes[found.pattern];
  }
  if (!votes.empty()) {
    pattern_ = std::ranges::max_element(votes, {}, [](auto vote) { return vote.second; })->first;
  }
  for (size_t axis = 0; axis < task.axes().size(); ++axis) {
    const std::vector<Value>& values = task.axes()[axis].values;
    if (std::ranges::all_of(values, &Value::is_number)) {
      terms_.push_back({axis});
      continue;
    }
    for (size_t i = 0; i < std::min(values.size(), kMostWords); ++i) {
      terms_.push_back({axis, values[i]});
    }
  }
  for (const auto feature : kFitted) fit(feature);
}

std::vector<double> SourceTable::terms_of(std::span<const Value> point) const {
  std::vector<double> values{1};
  for (const Term& term : terms_) {
    const Value& value = point[term.axis];
    if (!term.word.is_none()) {
      values.push_back(value == term.word ? 1 : 0);
    } else {
      values.push_back(value.is_number() ? std::log(std::max(value.real(), kShift)) : 0);
    }
  }
  return values;
}

void SourceTable::fit(double SourceFeatures::* feature) {
  const auto size = static_cast<Eigen::Index>(terms_.size() + 1);
  Eigen::MatrixXd squares = kRidge * Eigen::MatrixXd::Identity(size, size);
  squares(0, 0) = 0;
  Eigen::VectorXd products = Eigen::VectorXd::Zero(size);
  Law law{.feature = feature, .least = INFINITY};
  size_t known = 0;
  for (const auto& [point, features] : analysed_) {
    const double value = features.*feature;
    if (!std::isfinite(value) || value < 0) continue;
    const Eigen::VectorXd terms = Eigen::VectorXd::Map(terms_of(point).data(), size);
    squares += terms * terms.transpose();
    products += terms * std::log(value + kShift);
    law.least = std::min(law.least, value);
    law.most = std::max(law.most, value);
    ++known;
  }
  if (known == 0 || 2 * known < analysed_.size()) return;
  const Eigen::VectorXd weights = squares.llt().solve(products);
  law.weights.assign(weights.begin(), weights.end());
  laws_.push_back(std::move(law));
}

SourceFeatures SourceTable::features(std::span<const Value> point) const {
  SourceFeatures result;
  if (const auto found = analysed_.find({point.begin(), point.end()}); found != analysed_.end()) {
    result = found->second;
  } else {
    const std::vector<double> terms = terms_of(point);
    for (const Law& law : laws_) {
      double logarithm = 0;
      for (size_t i = 0; i < terms.size(); ++i) logarithm += law.weights[i] * terms[i];
      // A sample misses the corners of a space, but not by much.
      const double room = law.least == law.most || law.most <= 1 ? 1 : 4;
      result.*law.feature =
          std::clamp(std::exp(logarithm) - kShift, law.least / room, law.most * room);
    }
  }
  result.pattern = pattern_;
  return result;
}

}  // namespace shortlist::model
