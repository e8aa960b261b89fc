#include "model/features/analytical_model.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "model/features/rules_of_thumb.h"
#include "model/features/tile_time.h"

namespace shortlist::model {
namespace {

using kernels::kUnknown;

// A word from each of 32 banks.
constexpr double kLocalBytesPerCycle = 128;
// How much quicker the caches serve a second read than memory serves the first.
constexpr double kCacheSpeedUp = 4;
// With this many subgroups resident, a compute unit waits as long as it works.
constexpr double kSubgroupsForHalfSpeed = 2;

double volume(const std::array<double, 3>& sizes) {
  return sizes[0] * otherwise(sizes[1], 1) * otherwise(sizes[2], 1);
}

double fill(double used, double unit) { return used / (std::ceil(used / unit) * unit); }

}  // namespace

SpaceSummary::SpaceSummary(const v1::Device& device, double footprint,
                           std::span<const Workload> sample)
    : device_name(device.name()), hardware(device), footprint_bytes(footprint) {
  for (const Workload& workload : sample) {
    const ConfigEstimates estimates(*this, workload);
    most_work_items = std::fmax(most_work_items, estimates.work_items);
    least_operations = std::fmin(least_operations, known(workload.shape.operations));
    least_global_traffic_bytes =
        std::fmin(least_global_traffic_bytes, known(workload.shape.global_traffic_bytes));
    least_roofline_us = std::fmin(least_roofline_us, estimates.roofline_us);
    for (const auto sum : {&GpuTime::total_us, &GpuTime::instructions, &GpuTime::segments,
                           &GpuTime::group_bytes, &GpuTime::group_lines, &GpuTime::memory_bytes}) {
      least.*sum = std::fmin(least.*sum, estimates.time.*sum);
    }
  }
}

ConfigEstimates::ConfigEstimates(const SpaceSummary& in_space, const Workload& workload)
    : space(in_space),
      hardware(in_space.hardware),
      shape(workload.shape),
      source(workload.source),
      time(hardware, workload),
      report(workload.report),
      stages(workload.stages) {
  const bool is_cpu = hardware.is_cpu == 1;
  work_items = known(volume(shape.global));
  group_size = known(volume(shape.local));
  groups = work_items / group_size;
  coarsening = space.most_work_items / work_items;

  const double subgroup = otherwise(hardware.subgroup_size, kTypicalSubgroupSize);
  subgroups_per_group = std::ceil(group_size / subgroup);
  subgroup_fill = fill(group_size, subgroup);
  row_fill = fill(shape.local[0], subgroup);
  groups_per_unit = groups / hardware.compute_units;
  balance = fill(groups_per_unit, 1);

  // fmin passes over a limit that is unknown.
  const double slots = subgroups_per_group * subgroup;
  const double registers =
      std::fmin(kMostRegistersPerWorkItem, hardware.registers_per_unit / slots);
  register_pressure = is_cpu ? kUnknown : shape.registers / registers;
  double room = otherwise(hardware.work_items_per_unit, kTypicalWorkItemsPerUnit) / slots;
  room = std::fmin(room, hardware.registers_per_unit / (shape.registers * slots));
  room = std::fmin(room, hardware.local_bytes_per_unit / known(shape.local_bytes));
  resident_groups = is_cpu ? 1 : std::clamp(std::floor(room), 1.0, kMostResidentGroups);
  resident_subgroups = std::fmin(resident_groups, std::ceil(groups_per_unit)) * subgroups_per_group;
  waves = groups_per_unit / resident_groups;

  const double cycles_per_us = hardware.compute_units * hardware.clock_mhz;
  compute_us = shape.operations /
               otherwise(hardware.peak_gflops * 1e3, cycles_per_us * kTypicalOperationsPerCycle);
  const double first_reads = std::fmin(space.footprint_bytes, shape.global_traffic_bytes);
  memory_us = (first_reads + (shape.global_traffic_bytes - first_reads) / kCacheSpeedUp) /
              (hardware.bandwidth_gbps * 1e3);
  local_us = shape.local_traffic_bytes / (cycles_per_us * kLocalBytesPerCycle);

  const double busy_us =
      known(std::hypot(otherwise(compute_us, 0), otherwise(memory_us, 0), otherwise(local_us, 0)));
  const double waiting = is_cpu ? 0 : kSubgroupsForHalfSpeed / resident_subgroups;
  roofline_us = busy_us * (1 + otherwise(waiting, 0)) / otherwise(balance, 1) +
                kLaunchUs * otherwise(shape.launches, 1);
  if (!std::isnan(stages)) roofline_us = TileTime(*this).total_us;

  rule_of_thumb = 1;
  for (const Rule& rule : rules()) rule_of_thumb *= rule.factor(*this);
}

}  // namespace shortlist::model
