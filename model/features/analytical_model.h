#pragma once

// What can be worked out about a config on a device without running it. An unknown is NaN.

#include <span>
#include <string>

#include "kernels/analysis/source_features.h"
#include "kernels/spec/task.h"

namespace shortlist::model {

// What a config asks of any device.
struct Workload {
  // Where the spec gives no hint, the source's count stands in.
  kernels::Shape shape;
  kernels::SourceFeatures source;
};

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

// What all the configs of one space have in common on one device. Measuring a config against the
// rest of its space is what lets features carry from one kernel to another.
struct SpaceSummary {
  // `sample` stands for the space.
  SpaceSummary(const v1::Device& device, double footprint, std::span<const Workload> sample);

  std::string device_name;
  Hardware hardware;
  // Of the app's buffers and images.
  double footprint_bytes;
  double most_work_items = kernels::kUnknown;
  double least_operations = kernels::kUnknown;
  double least_global_traffic_bytes = kernels::kUnknown;
  double least_roofline_us = kernels::kUnknown;
};

// features.cpp says what each of these means. It refers to its frame and its work.
struct ConfigEstimates {
  ConfigEstimates(const SpaceSummary& in_space, const Workload& workload);

  const SpaceSummary& space;
  const Hardware& hardware;
  const kernels::Shape& shape;
  const kernels::SourceFeatures& source;

  double work_items;
  double group_size;
  double groups;
  double coarsening;
  double subgroups_per_group;
  double subgroup_fill;
  double row_fill;
  double groups_per_unit;
  double balance;
  double register_pressure;
  double resident_groups;
  double resident_subgroups;
  double waves;
  double compute_us;
  double memory_us;
  double local_us;
  double roofline_us;
  double rule_of_thumb;
};

}  // namespace shortlist::model
