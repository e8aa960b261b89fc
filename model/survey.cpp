#include "model/survey.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/error.h"
#include "kernels/records.h"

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
    for (const kernels::Memory& memory : task.memories()) bytes += memory.layout.size_bytes();
    return bytes > 0 ? bytes : kernels::kUnknown;
  } catch (const kernels::BadInput&) {
    // A spec that is only suggested for need not have sound arguments.
    return kernels::kUnknown;
  }
}

}  // namespace

Survey::Survey(Task task, bool /*use_source*/)
    : task_(std::move(task)), sample_(draw_sample(task_)), footprint_bytes_(footprint_bytes(task_)) {
  sample_.push_back(finest(task_, sample_));
  for (const Point& point : sample_) works_.push_back(work(point));
}

Work Survey::work(std::span<const kernels::Value> point) const {
  return {.shape = task_.shape(point)};
}

}  // namespace shortlist::model
