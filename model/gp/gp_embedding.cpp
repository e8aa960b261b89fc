#include "model/gp/gp_embedding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace shortlist::model {
namespace {

using kernels::Value;
using Point = std::span<const Value>;

// Past this many, the words of an axis share coordinates.
constexpr size_t kMostWords = 8;

bool is_power_of_two(const Value& value) {
  const int64_t* integer = value.if_integer();
  return integer != nullptr && (*integer == 0 || std::has_single_bit<uint64_t>(*integer));
}

}  // namespace

GpEmbedding::GpEmbedding(const FeatureExtractor& extractor, const SpaceSummary& space) {
  const std::vector<kernels::Axis>& axes = extractor.task().axes();
  for (size_t index = 0; index < axes.size(); ++index) add_axis(index, axes[index]);

  // Each goes from 0 to 1 over the extractor's sample.
  const auto add_fact = [&](double (*fact)(const ConfigEstimates&), double weight) {
    double least = kernels::kUnknown;
    double most = kernels::kUnknown;
    for (const kernels::Point& point : extractor.sample()) {
      const Workload workload = extractor.workload(point);
      least = std::fmin(least, fact({space, workload}));
      most = std::fmax(most, fact({space, workload}));
    }
    if (!(most - least > 0.2)) return;
    add(
        [=](Point, const ConfigEstimates& estimates) {
          return (fact(estimates) - least) / (most - least);
        },
        weight);
  };
  add_fact([](const ConfigEstimates& f) { return std::log2(f.group_size); }, 1);
  add_fact([](const ConfigEstimates& f) { return std::log2(f.work_items); }, 1);
  add_fact([](const ConfigEstimates& f) { return std::log2(f.groups); }, 1);
  add_fact([](const ConfigEstimates& f) { return std::log2(f.shape.global[0] / f.shape.local[0]); },
           0.5);
  add_fact([](const ConfigEstimates& f) { return std::log2(f.shape.global[1] / f.shape.local[1]); },
           0.5);
  add_fact([](const ConfigEstimates& f) { return f.subgroup_fill; }, 0.5);
  add_fact([](const ConfigEstimates& f) { return std::log2(f.shape.registers); }, 1);
  add_fact([](const ConfigEstimates& f) { return std::log2(f.roofline_us); }, 1);

  // The more coordinates there are, the less each is likely to matter.
  const double total = std::accumulate(rates_.begin(), rates_.end(), 0.0);
  for (float& rate : rates_) rate *= static_cast<float>(1.4 / std::sqrt(total));
}

void GpEmbedding::add_axis(size_t index, const kernels::Axis& axis) {
  std::vector<Value> values = axis.values;
  if (values.size() < 2) return;
  std::ranges::sort(values);
  if (!std::ranges::all_of(values, &Value::is_number)) {
    const auto words = std::make_shared<const std::vector<Value>>(values);
    for (size_t word = 0; word < std::min(values.size(), kMostWords); ++word) {
      add(
          [=](Point point, const ConfigEstimates&) {
            const size_t rank = std::ranges::lower_bound(*words, point[index]) - words->begin();
            return static_cast<double>(rank % kMostWords == word);
          },
          0.5);
    }
    return;
  }
  // Sizes act by their ratios. An axis that starts at 0 or below is shifted to start at 1.
  const double shift = values.front().real() > 0 ? 0 : 1 - values.front().real();
  const double least = values.front().real() + shift;
  const double range = std::log((values.back().real() + shift) / least);
  add(
      [=](Point point, const ConfigEstimates&) {
        if (!point[index].is_number()) return kernels::kUnknown;
        return std::log((point[index].real() + shift) / least) / range;
      },
      values.size() == 2 ? 0.7 : 1);
  // Hardware comes in powers of two, so those values often stand apart from their neighbours.
  const auto powers = static_cast<size_t>(std::ranges::count_if(values, is_power_of_two));
  if (powers > 1 && powers < values.size()) {
    add([=](Point point,
            const ConfigEstimates&) { return static_cast<double>(is_power_of_two(point[index])); },
        0.15);
  }
}

void GpEmbedding::add(Measure measure, double weight) {
  measures_.push_back(std::move(measure));
  rates_.push_back(static_cast<float>(weight));
}

std::vector<float> GpEmbedding::coordinates(Point point, const ConfigEstimates& estimates) const {
  std::vector<float> coordinates;
  coordinates.reserve(measures_.size());
  for (const Measure& measure : measures_) {
    const double value = measure(point, estimates);
    coordinates.push_back(std::isfinite(value) ? static_cast<float>(value) : 0.5F);
  }
  return coordinates;
}

}  // namespace shortlist::model
