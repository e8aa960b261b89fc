#pragma once

// A config's time on a GPU, worked out from its counts. It is good for comparing the configs of one
// kernel, and a booster corrects it.

#include <array>

#include "model/features/workload.h"

namespace shortlist::model {

// What can bound a launch's time. All but the last are throughputs.
enum Resource : size_t { kIssue, kLoadStore, kCache, kMemory, kDispatch, kLatency, kResourceCount };

// Over all of a config's launches. Everything is NaN if the workload has no counts.
struct GpuTime {
  GpuTime() = default;
  // It refers to the workload.
  GpuTime(const Hardware& hardware, const Workload& workload);

  bool is_known() const { return main != nullptr; }

  double total_us = kernels::kUnknown;
  // The time if each resource were the only limit, and the share of the total that is due to it.
  std::array<double, kResourceCount> alone_us{};
  std::array<double, kResourceCount> blame{};
  // Sums over all subgroups or work-groups.
  double instructions = kernels::kUnknown;
  double segments = kernels::kUnknown;
  double group_bytes = kernels::kUnknown;
  double group_lines = kernels::kUnknown;
  double memory_bytes = kernels::kUnknown;

  // The rest is of the launch that takes longest.
  const kernels::LaunchCounts* main = nullptr;
  double subgroups = kernels::kUnknown;
  double registers = kernels::kUnknown;
  // The work-groups that fit a compute unit at once, and those that it gets.
  double fitting_groups = kernels::kUnknown;
  double resident_groups = kernels::kUnknown;
};

// Typical of GPUs, for what a device's profile does not tell.
inline constexpr double kTypicalSubgroupSize = 32;
inline constexpr double kTypicalWorkItemsPerUnit = 2048;
inline constexpr double kTypicalOperationsPerCycle = 256;
inline constexpr double kMostResidentGroups = 32;
inline constexpr double kMostRegistersPerWorkItem = 255;
// From the end of one launch to the start of the next.
inline constexpr double kLaunchUs = 3;

}  // namespace shortlist::model
