#include "model/features/feature_extractor.h"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cmath>
#include <random>

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"
#include "kernels/spec/loading/load.h"
#include "kernels/spec/parameter_values.h"
#include "model/features/parallel.h"

namespace shortlist::model {
namespace {

using kernels::Point;
using kernels::Task;

// Its best is among the best few percent of the space, and it takes about 10 ms to analyse.
constexpr size_t kSampleSize = 96;
// Enough to show the range of each feature.
constexpr size_t kLeastSampleSize = 12;
// They fill the sample if one config in twenty is valid.
constexpr int kMostDraws = 2000;
// About 10 ms of work.
constexpr size_t kAnalysesPerRange = 48;

kernels::Config draw(const Task& task, std::mt19937_64& random) {
  const size_t index = random() % task.spec().variants_size();
  const v1::Variant& variant = task.spec().variants(static_cast<int>(index));
  kernels::Config config;
  if (!variant.name().empty()) config[kernels::kVariantKey] = variant.name();
  for (const kernels::ParameterValues& parameter : kernels::parameter_values(task, index)) {
    config[parameter.name] = parameter.values[random() % parameter.values.size()];
  }
  return config;
}

// Training cannot afford to enumerate every group's space, so these are blind draws. Where hardly
// any is valid, invalid ones make up the number.
std::vector<Point> draw_sample(const Task& task) {
  std::mt19937_64 random(1);
  std::vector<Point> sample;
  for (int draws = 0; draws < kMostDraws && sample.size() < kSampleSize; ++draws) {
    const kernels::Config config = draw(task, random);
    if (task.is_valid(config)) sample.push_back(task.point(config));
  }
  while (sample.size() < kLeastSampleSize) sample.push_back(task.point(draw(task, random)));
  return sample;
}

// The config with the most work-items sits in a corner of the space, which a sample misses.
Point finest(const Task& task, const std::vector<Point>& sample) {
  const auto work_items = [&](const Point& point) {
    double product = 1;
    for (const double size : task.shape(point).global) product *= std::fmax(size, 1);
    return product;
  };
  Point best = *std::ranges::max_element(sample, {}, work_items);
  for (size_t axis = 0; axis < best.size(); ++axis) {
    if (!best[axis].is_number()) continue;
    const auto [least, most] = std::ranges::minmax(task.axes()[axis].values);
    for (const kernels::Value& value : {least, most}) {
      Point moved = best;
      moved[axis] = value;
      if (work_items(moved) > work_items(best) && task.is_valid(task.config(moved))) best = moved;
    }
  }
  return best;
}

double footprint_bytes(const Task& task) {
  try {
    double bytes = 0;
    for (const kernels::Memory& memory : kernels::memories(task))
      bytes += memory.layout.size_bytes();
    return bytes > 0 ? bytes : kernels::kUnknown;
  } catch (const kernels::BadInput&) {
    // A spec that is only suggested for need not have sound arguments.
    return kernels::kUnknown;
  }
}

void complete_shape(const kernels::ConfigAnalysis& analysis, kernels::Shape& shape) {
  // What a work-item needs besides its arrays, and what a division or root costs.
  constexpr double kBaseRegisters = 24;
  constexpr double kSpecialCost = 8;
  // A lane could multiply and add eight times while the tensor cores run one instruction.
  constexpr double kTensorCost = 16;
  double operations = 0;
  double global_bytes = 0;
  double local_bytes = 0;
  for (const auto& [item, counts] : analysis.launches) {
    const double items = counts.groups * counts.group_size;
    operations +=
        items * (item.float_operations + 2 * item.double_operations + item.integer_operations +
                 kSpecialCost * item.special_operations + kTensorCost * counts.tensor_instructions);
    global_bytes += items * item.global_traffic_bytes;
    local_bytes += items * item.local_traffic_bytes;
    shape.local_bytes = std::fmax(shape.local_bytes, counts.local_bytes);
  }
  const kernels::SourceFeatures& source = analysis.features;
  const auto stand_in = [](double& hint, double count) { hint = otherwise(hint, count); };
  stand_in(shape.operations, operations);
  stand_in(shape.global_traffic_bytes, global_bytes);
  stand_in(shape.local_traffic_bytes, local_bytes);
  stand_in(shape.registers, kBaseRegisters + source.private_array_bytes / 4);
  stand_in(shape.vector_width, source.vector_width);
  stand_in(shape.barriers, source.barriers);
  stand_in(shape.unrolled_operations, source.unrolled_operations);
}

}  // namespace

bool is_worth_analysing(const v1::Spec& spec) {
  const auto has_hints = [](const v1::Variant& variant) {
    return !variant.hints().operations().empty();
  };
  return spec.cannot_run().empty() &&
         !(kernels::is_built_in(spec.name()) && std::ranges::all_of(spec.variants(), has_hints));
}

FeatureExtractor::FeatureExtractor(Task task, Inputs inputs)
    : task_(std::move(task)),
      inputs_(inputs),
      sample_(draw_sample(task_)),
      footprint_bytes_(inputs == Inputs::kGeometry ? kernels::kUnknown : footprint_bytes(task_)) {
  if (inputs == Inputs::kAll && is_worth_analysing(task_.spec())) analyser_.emplace(task_);
  sample_.push_back(finest(task_, sample_));
  workloads_ = workloads(sample_);
}

void FeatureExtractor::distinguish_unnamed_parameters() {
  std::string source = task_.spec().source();
  for (const v1::Variant& variant : task_.spec().variants()) source += variant.source();
  for (size_t axis = 0; axis < task_.axes().size(); ++axis) {
    if (source.find(task_.axes()[axis].name) == std::string::npos) unnamed_axes_.push_back(axis);
  }
}

Workload FeatureExtractor::rough_workload(std::span<const kernels::Value> point) const {
  const kernels::Shape shape = task_.shape(point);
  if (inputs_ == Inputs::kGeometry) return {{shape.global, shape.local, shape.launches}};
  Workload workload{shape};
  if (is_tiled(task_.group())) {
    const auto axis = std::ranges::find(task_.axes(), "num_stages", &kernels::Axis::name);
    const size_t place = axis - task_.axes().begin();
    workload.stages = place < point.size() && point[place].is_number() ? point[place].real() : 1;
  }
  return workload;
}

Workload FeatureExtractor::workload(std::span<const kernels::Value> point) const {
  Workload workload = rough_workload(point);
  if (!analyser_) return workload;
  const kernels::ConfigAnalysis analysis = analyser_->analyse(point);
  if (analysis.launches.empty()) return workload;
  workload.source = analysis.features;
  for (const auto& launch : analysis.launches) workload.launches.push_back(launch.counts);
  complete_shape(analysis, workload.shape);
  workload.plan_hash = analysis.plan_hash;
  for (const size_t axis : unnamed_axes_) {
    if (workload.plan_hash != 0) boost::hash_combine(workload.plan_hash, point[axis].str());
  }
  return workload;
}

SpaceSummary FeatureExtractor::rough_space() const {
  std::vector<Workload> rough;
  rough.reserve(sample_.size());
  for (const Point& point : sample_) rough.push_back(rough_workload(point));
  return {task_.device(), footprint_bytes_, rough};
}

std::vector<Workload> FeatureExtractor::workloads(std::span<const Point> points) const {
  std::vector<Workload> all(points.size());
  if (!analyser_) {
    std::ranges::transform(points, all.begin(),
                           [&](const Point& point) { return rough_workload(point); });
    return all;
  }
  const std::vector<size_t> order = analyser_->quickest_order(points);
  for_ranges(
      order.size(),
      [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) all[order[i]] = workload(points[order[i]]);
      },
      kAnalysesPerRange);
  return all;
}

}  // namespace shortlist::model
