#pragma once

// What the features are computed from. An unknown is NaN.

#include <cmath>
#include <vector>

#include "kernels/analysis/source_features.h"
#include "kernels/spec/task.h"

namespace shortlist::model {

// Absent fields read as 0, which no real device has.
inline double known(double value) { return value > 0 ? value : kernels::kUnknown; }
inline double otherwise(double value, double fallback) {
  return std::isnan(value) ? fallback : value;
}

// What a config asks of a device.
struct Workload {
  // Where the spec gives no hint, the source's count stands in.
  kernels::Shape shape;
  kernels::SourceFeatures source;
  // Empty if the source was not analysed.
  std::vector<kernels::LaunchCounts> launches;
  // See kernels::ConfigAnalysis.
  size_t plan_hash = 0;
  // Empty until the config has been built.
  v1::CompilerReport report;
  // Triton's `num_stages`. It is known for just the tasks that are tiled.
  double stages = kernels::kUnknown;
};

// Whether it is a Triton kernel on a GPU, with the hints that tile_time.h describes.
bool is_tiled(const v1::Group& group);

// A device's figures.
struct Hardware {
  explicit Hardware(const v1::Device& device);

  double is_cpu;
  double compute_units;
  double clock_mhz;
  double subgroup_size;
  double work_items_per_unit;
  double local_bytes_per_unit;
  double registers_per_unit;
  double cache_bytes;
  double bandwidth_gbps;
  double peak_gflops;
};

}  // namespace shortlist::model
