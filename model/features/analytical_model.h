#pragma once

// What can be worked out about a config on a device without running it. An unknown is NaN.

#include <span>
#include <string>

#include "model/features/gpu_time.h"

namespace shortlist::model {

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
  // The least of each sum.
  GpuTime least;
};

// features.cpp says what each of these means. It refers to its space and its workload.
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
  GpuTime time;
  const v1::CompilerReport& report;
  double stages;
};

}  // namespace shortlist::model
