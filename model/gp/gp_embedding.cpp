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
// A figure that varies by less than this, mostly in doublings, is as good as constant.
constexpr double kLeastRange = 0.2;
// Weights beside a parameter's 1. Two words differ in two coordinates, and a grid has two sides.
constexpr double kPartWeight = 0.5;
// Two values of a switch are its whole range apart, which those of a size seldom are.
constexpr double kSwitchWeight = 0.7;
// About one step of a size.
constexpr double kPowerOfTwoWeight = 0.15;

bool is_power_of_two(const Value& value) {
  const int64_t* integer = value.if_integer();
  return integer != nullptr && (*integer == 0 || std::has_single_bit<uint64_t>(*integer));
}

}  // namespace

GpEmbedding::GpEmbedding(const FeatureExtractor& extractor, const SpaceSummary& space) {
  const std::vector<kernels::Axis>& axes = extractor.task().axes();
  for (size_t index = 0; index < axes.size(); ++index) add_axis(index, axes[index]);

  std::vector<ConfigEstimates> sample;
  for (const Workload& workload : extractor.sample_workloads())
    sample.emplace_back(space, workload);
  // Each goes from 0 to 1 over the sample.
  using F = const ConfigEstimates&;
  const auto add_figure = [&](const std::function<double(F)>& figure, double weight,
                              double SearchConstants::* factor = &SearchConstants::size_weight) {
    double least = kernels::kUnknown;
    double most = kernels::kUnknown;
    for (F estimates : sample) {
      least = std::fmin(least, figure(estimates));
      most = std::fmax(most, figure(estimates));
    }
    if (!(most - least > kLeastRange)) return;
    add([=](Point, F estimates) { return (figure(estimates) - least) / (most - least); }, weight,
        factor);
  };
  add_figure([](F f) { return std::log2(f.group_size); }, 1);
  add_figure([](F f) { return std::log2(f.work_items); }, 1);
  add_figure([](F f) { return std::log2(f.groups); }, 1);
  add_figure([](F f) { return std::log2(f.shape.global[0] / f.shape.local[0]); }, kPartWeight);
  add_figure([](F f) { return std::log2(f.shape.global[1] / f.shape.local[1]); }, kPartWeight);
  add_figure([](F f) { return f.subgroup_fill; }, kPartWeight);
  add_figure([](F f) { return std::log2(f.shape.registers); }, 1);
  add_figure([](F f) { return std::log2(f.roofline_us); }, 1);
  if (std::isnan(space.least.total_us)) return;
  for (const Resource resource : {kIssue, kLoadStore, kCache, kLatency}) {
    add_figure([=](F f) { return std::log2(f.time.alone_us[resource]); }, 1,
               &SearchConstants::count_weight);
  }
  add_figure([](F f) { return std::log2(f.time.resident_groups * f.time.subgroups); }, 1,
             &SearchConstants::count_weight);
  add_figure([](F f) { return std::log2(f.time.registers); }, 1, &SearchConstants::count_weight);
}

std::vector<float> GpEmbedding::rates(const SearchConstants& constants) const {
  std::vector<float> rates;
  rates.reserve(weights_.size());
  for (const auto& [weight, factor] : weights_) {
    rates.push_back(static_cast<float>(weight * (factor != nullptr ? constants.*factor : 1)));
  }
  // The more coordinates there are, the less each is likely to matter.
  const double total = std::accumulate(rates.begin(), rates.end(), 0.0);
  for (float& rate : rates) rate *= static_cast<float>(constants.rate / std::sqrt(total));
  return rates;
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
          kPartWeight);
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
      values.size() == 2 ? kSwitchWeight : 1);
  // Hardware comes in powers of two, so those values often stand apart from their neighbours.
  const auto powers = static_cast<size_t>(std::ranges::count_if(values, is_power_of_two));
  if (powers > 1 && powers < values.size()) {
    add([=](Point point,
            const ConfigEstimates&) { return static_cast<double>(is_power_of_two(point[index])); },
        kPowerOfTwoWeight);
  }
}

void GpEmbedding::add(Measure measure, double weight, double SearchConstants::* factor) {
  measures_.push_back(std::move(measure));
  weights_.emplace_back(weight, factor);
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
