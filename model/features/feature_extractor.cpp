#include "model/features/feature_extractor.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/program/plan.h"

namespace shortlist::model {
namespace {

using kernels::Point;
using kernels::Task;

constexpr size_t kSampleSize = 96;
constexpr size_t kLeastSampleSize = 12;
constexpr int kMostDraws = 2000;

kernels::Config draw(const v1::Spec& spec, std::mt19937_64& random) {
  const v1::Variant& variant = spec.variants(random() % spec.variants_size());
  kernels::Config config;
  if (!variant.name().empty()) config[kernels::kVariantKey] = variant.name();
  for (const v1::Parameter& parameter : variant.parameters()) {
    config[parameter.name()] =
        kernels::from_proto(parameter.values(random() % parameter.values_size()));
  }
  return config;
}

// Training cannot afford to enumerate every group's space, so these are blind draws. Where hardly
// any is valid, invalid ones make up the number.
std::vector<Point> draw_sample(const Task& task) {
  std::mt19937_64 random(1);
  std::vector<Point> sample;
  for (int draws = 0; draws < kMostDraws && sample.size() < kSampleSize; ++draws) {
    const kernels::Config config = draw(task.spec(), random);
    if (task.is_valid(config)) sample.push_back(task.point(config));
  }
  while (sample.size() < kLeastSampleSize) sample.push_back(task.point(draw(task.spec(), random)));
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

bool has_hints(const v1::Spec& spec) {
  return std::ranges::none_of(spec.variants(), [](const v1::Variant& variant) {
    return variant.hints().operations().empty();
  });
}

void complete_shape(const kernels::SourceFeatures& source, kernels::Shape& shape) {
  // What a work-item needs besides its arrays, and what a division or root costs.
  constexpr double kBaseRegisters = 24;
  constexpr double kSpecialCost = 8;
  double work_items = shape.global[0];
  for (const double size : {shape.global[1], shape.global[2]}) work_items *= std::fmax(size, 1);
  const auto stand_in = [](double& hint, double count) { hint = std::isnan(hint) ? count : hint; };
  stand_in(shape.operations,
           work_items * (source.float_operations + 2 * source.double_operations +
                         source.integer_operations + kSpecialCost * source.special_operations));
  stand_in(shape.global_traffic_bytes, work_items * source.global_traffic_bytes);
  stand_in(shape.local_traffic_bytes, work_items * source.local_traffic_bytes);
  stand_in(shape.registers, kBaseRegisters + source.private_array_bytes / 4);
  stand_in(shape.vector_width, source.vector_width);
  stand_in(shape.barriers, source.barriers);
  stand_in(shape.unrolled_operations, source.unrolled_operations);
  shape.local_bytes = std::fmax(shape.local_bytes, source.local_array_bytes);
}

}  // namespace

FeatureExtractor::FeatureExtractor(Task task, Inputs inputs)
    : task_(std::move(task)),
      inputs_(inputs),
      sample_(draw_sample(task_)),
      footprint_bytes_(inputs == Inputs::kGeometry ? kernels::kUnknown : footprint_bytes(task_)) {
  if (inputs == Inputs::kAll && task_.spec().cannot_run().empty() && !has_hints(task_.spec())) {
    source_ = std::make_shared<const SourceTable>(task_, sample_);
  }
  sample_.push_back(finest(task_, sample_));
  workloads_ = workloads(sample_);
}

Workload FeatureExtractor::workload(std::span<const kernels::Value> point) const {
  Workload workload{.shape = task_.shape(point)};
  if (inputs_ == Inputs::kGeometry) {
    workload.shape = {workload.shape.global, workload.shape.local, workload.shape.launches};
  } else if (source_) {
    workload.source = source_->features(point);
    complete_shape(workload.source, workload.shape);
  }
  return workload;
}

std::vector<Workload> FeatureExtractor::workloads(std::span<const Point> points) const {
  std::vector<Workload> all;
  all.reserve(points.size());
  for (const Point& point : points) all.push_back(workload(point));
  return all;
}

}  // namespace shortlist::model
